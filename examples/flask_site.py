"""gunicorn --pythonpath examples flask_site:app"""

from flask import Flask, g

from applebot_verify.flask import ApplebotVerify, require_verified

app = Flask(__name__)
ApplebotVerify(app)


@app.get("/")
def home():
    return g.applebot.as_dict()


@app.get("/robots.txt")
def robots():
    return "User-agent: *\nAllow: /\n", {"Content-Type": "text/plain"}


@app.get("/full-text")
@require_verified()
def full_text():
    return "The whole article, for the real Applebot only.\n"
