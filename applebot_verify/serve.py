"""The ASGI middleware as a service, which a proxy asks about each request."""

from functools import cache
from typing import Any
from urllib.parse import unquote

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from applebot_verify.asgi import ApplebotMiddleware
from applebot_verify.caching import REFUSAL_TEXT
from applebot_verify.metrics import VerifierCollector
from applebot_verify.verdict import Verdict

__all__ = ["create_app"]

_ORIGINAL_URI_HEADERS = (b"x-original-uri", b"x-forwarded-uri")  # nginx; Caddy and Traefik


def create_app(**options: Any) -> Starlette:
    """/auth, /healthz and /metrics. Takes the middleware's options."""
    auth = _Auth(_allow, **options | {"refusal": _refusal})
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
    @staticmethod
    def path_of(scope: Scope) -> str:
        uris = {value for name, value in scope["headers"] if name in _ORIGINAL_URI_HEADERS}
        # Each proxy sets one of these headers, and passes on whatever a client put in the other.
        if len(uris) != 1:
            return "(no single original URI)"
        return unquote(uris.pop().partition(b"?")[0])


async def _allow(scope: Scope, receive: Receive, send: Send) -> None:
    verdict: Verdict = scope["state"]["applebot"]
    await _response(204, verdict.status, verdict.crawler)(scope, receive, send)


def _refusal(verdict: Verdict) -> Response:
    return _response(403, verdict.status, verdict.crawler)


@cache
def _response(code: int, status: str, crawler: str | None) -> Response:
    # Both headers are always sent, so that a proxy that copies them overwrites a client's.
    headers = {"X-Bot-Status": status, "X-Bot-Crawler": crawler or ""}
    return PlainTextResponse(REFUSAL_TEXT if code == 403 else "", code, headers)
