"""uvicorn --app-dir examples fastapi_site:app"""

from fastapi import Depends, FastAPI, Request
from fastapi.responses import PlainTextResponse

from applebot_verify.asgi import ApplebotMiddleware
from applebot_verify.fastapi import require_verified

app = FastAPI()
app.add_middleware(ApplebotMiddleware)


@app.get("/")
async def home(request: Request):
    return request.state.applebot.as_dict()


@app.get("/robots.txt")
async def robots():
    return PlainTextResponse("User-agent: *\nAllow: /\n")


@app.get("/full-text", dependencies=[Depends(require_verified())])
async def full_text():
    return PlainTextResponse("The whole article, for the real Applebot only.\n")
