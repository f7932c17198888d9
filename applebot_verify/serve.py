"""The ASGI middleware as a service, which a proxy asks about each request."""

from collections.abc import Awaitable
from functools import cache
from typing import Any
from urllib.parse import unquote

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from applebot_verify.asgi import ApplebotMiddleware
from applebot_verify.asgi_responses import fixed_response
from applebot_verify.caching import REFUSED
from applebot_verify.metrics import VerifierCollector
from applebot_verify.verdict import Verdict

__all__ = ["create_app"]

_ORIGINAL_URI_HEADERS = (b"x-original-uri", b"x-forwarded-uri")  # nginx; Caddy and Traefik


def create_app(**options: Any) -> Starlette:
    """/auth, /healthz and /metrics. Takes the middleware's options."""
    auth = _Auth(_allow, **options)
    registry = CollectorRegistry()
    registry.register(VerifierCollector(auth.verifier))

    async def healthz(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return Starlette(
        routes=[Route("/auth", auth), Route("/healthz", healthz), Route("/metrics", metrics)]
    )


class _Auth(ApplebotMiddleware):
    def _refusal(self, verdict: Verdict) -> ASGIApp:
        return _response(verdict.status, verdict.crawler, True)

    def _path(self, scope: Scope) -> str:
        uris = {value for name, value in scope["headers"] if name in _ORIGINAL_URI_HEADERS}
        # Each proxy sets one of these headers, and passes on whatever a client put in the other.
        if len(uris) != 1:
            return "(no single original URI)"
        return unquote(uris.pop().partition(b"?")[0].decode("utf-8", "replace"))


def _allow(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
    verdict: Verdict = scope["state"]["applebot"]
    return _response(verdict.status, verdict.crawler, False)(scope, receive, send)


@cache
def _response(status: str, crawler: str | None, refused: bool) -> ASGIApp:
    # Both headers are always sent, so that a proxy that copies them overwrites a client's.
    headers = {"X-Bot-Status": status, "X-Bot-Crawler": crawler or ""}
    if refused:  # with no body, which nginx would discard and which costs a second write
        return fixed_response(403, "", headers | {"Cache-Control": REFUSED})
    return fixed_response(204, "", headers)
