"""One small site behind each adapter, called in this process with any peer address."""

import asyncio
import json
from urllib.parse import quote

import django
import flask
import httpx
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse, JsonResponse
from django.test import override_settings
from django.urls import re_path
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse

from applebot_verify import asgi, wsgi
from applebot_verify.flask import ApplebotVerify

APP_HEADERS = {"X-Robots-Tag": "noarchive"}

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["*"],
    SECRET_KEY="for tests",
    MIDDLEWARE=["applebot_verify.django.ApplebotMiddleware"],
    LOGGING_CONFIG=None,
)
django.setup()
urlpatterns = [
    re_path("", lambda request: JsonResponse(request.applebot.as_dict(), headers=APP_HEADERS))
]


def wsgi_site(**options):
    def app(environ, start_response):
        start_response("200 OK", list(APP_HEADERS.items()))
        return [json.dumps(environ["applebot_verify.verdict"].as_dict()).encode()]

    return wsgi.ApplebotMiddleware(app, **options)


def asgi_site(**options):
    async def app(scope, receive, send):
        verdict = Request(scope).state.applebot
        await JSONResponse(verdict.as_dict(), headers=APP_HEADERS)(scope, receive, send)

    return asgi.ApplebotMiddleware(app, **options)


def flask_site(**options):
    app = flask.Flask(__name__)
    app.config.update({f"APPLEBOT_VERIFY_{name.upper()}": each for name, each in options.items()})
    ApplebotVerify().init_app(app)

    @app.get("/", defaults={"path": ""})
    @app.get("/<path:path>")
    def page(path):
        return flask.g.applebot.as_dict(), APP_HEADERS

    return app


def django_site(**options):
    with override_settings(APPLEBOT_VERIFY=options):
        return WSGIHandler()


def django_async_site(**options):
    with override_settings(APPLEBOT_VERIFY=options):
        return ASGIHandler()


def wsgi_teapot(environ, start_response):
    start_response("418 Teapot", [("Cache-Control", "max-age=60")])
    return [b"tea"]


CACHEABLE = {"Cache-Control": "max-age=60"}
TEAPOTS = {
    "wsgi": lambda verdict: wsgi_teapot,
    "asgi": lambda verdict: PlainTextResponse("tea", 418, CACHEABLE),
    "flask": lambda verdict: ("tea", 418, CACHEABLE),
    "django": lambda verdict: HttpResponse("tea", status=418, headers=CACHEABLE),
    "django-async": lambda verdict: HttpResponse("tea", status=418, headers=CACHEABLE),
}
SITES = {
    "wsgi": wsgi_site,
    "asgi": asgi_site,
    "flask": flask_site,
    "django": django_site,
    "django-async": django_async_site,
}


class Site:
    def __init__(self, kind, app=None, **options):
        self.is_async = kind in ("asgi", "django-async")
        self.app = app or SITES[kind](**options)

    def get(self, user_agent, peer, headers=(), path="/"):
        sent = [("User-Agent", user_agent.encode("latin-1"))]
        sent += [(name, value.encode("latin-1")) for name, value in dict(headers).items()]
        request = httpx.Request("GET", f"http://site{quote(path)}", headers=sent)
        if self.is_async:
            return asyncio.run(self.send(request, peer))
        transport = httpx.WSGITransport(self._as_a_server_would(path, sent), remote_addr=peer or "")
        response = transport.handle_request(httpx.Request("GET", "http://site/"))
        response.read()
        return response

    async def send(self, request, peer):
        transport = httpx.ASGITransport(self.app, client=peer and (peer, 50000))
        response = await transport.handle_async_request(request)
        await response.aread()
        return response

    def verdict(self, *arguments, **named):
        response = self.get(*arguments, **named)
        assert response.status_code == 200
        return response.json()

    def _as_a_server_would(self, path, headers):
        """WSGI carries bytes as Latin-1 text, which httpx's transport does not do."""
        raw = {"PATH_INFO": path.encode().decode("latin-1")}
        for name, value in headers:
            raw["HTTP_" + name.upper().replace("-", "_")] = value.decode("latin-1")
        return lambda environ, start_response: self.app(environ | raw, start_response)
