"""The recipes in docs/publishers.md, as one site.

uvicorn --app-dir examples publisher_site:app
applebot-verify audit http://127.0.0.1:8000/news/story
"""

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, PlainTextResponse

from applebot_verify.asgi import ApplebotMiddleware

ROBOTS_TXT = """\
User-agent: Applebot-Extended
Disallow: /
"""
PAYWALL = """\
<script type="application/ld+json">
{"@context": "https://schema.org", "@type": "NewsArticle", "isAccessibleForFree": false}
</script>
"""

app = FastAPI()
app.add_middleware(ApplebotMiddleware, robots_tags={"/essays/": "nosnippet"})


@app.get("/robots.txt")
async def robots():
    return PlainTextResponse(ROBOTS_TXT)


@app.get("/{section}/story")
async def story(section: str):
    markup = PAYWALL if section == "premium" else ""
    return HTMLResponse(f"<!DOCTYPE html><title>A story</title>{markup}<p>Once upon a time.")
