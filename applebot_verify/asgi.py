"""Middleware for Starlette, FastAPI or any ASGI application: `request.state.applebot`."""

import sys
from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from traceback import walk_stack
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from applebot_verify.asgi_responses import (
    close_websocket,
    editing,
    fixed_response,
    lowered_headers,
    uncached_refusal,
)
from applebot_verify.caching import REFUSAL_TEXT, REFUSED, forbid_caching
from applebot_verify.errors import ConfigError
from applebot_verify.gate import Claim, Gate
from applebot_verify.proxies import X_FORWARDED_FOR
from applebot_verify.robots_tags import ROBOTS_HEADER, RobotsTags
from applebot_verify.verdict import UNCLAIMED, Verdict

__all__ = ["ApplebotMiddleware"]

_Forwarding = tuple[bytes, bytes] | None

VISIT_KEY = "applebot_verify.guarded_visit"
# Known to be in lower case already, which saves most of the time that a crawler's headers take.
_COMMON_HEADERS = frozenset(
    b"host user-agent accept accept-encoding accept-language connection from cache-control "
    b"if-modified-since if-none-match referer x-forwarded-proto x-forwarded-host".split()
)
_PLAIN_REFUSAL = fixed_response(403, REFUSAL_TEXT, {"Cache-Control": REFUSED})


_guards_exist = False


def expect_guards() -> None:
    """A FastAPI dependency cannot reach a response that the endpoint builds, so we mark it for
    the guard. Until a guard exists, no response needs watching."""
    global _guards_exist
    _guards_exist = True


@dataclass(slots=True)
class GuardedVisit:
    """Kept out of `scope["state"]`, which Hypercorn 0.17 shares between HTTP/2 requests."""

    verdict: Verdict | None
    cache_policy: str | None = None


class ApplebotMiddleware:
    """Tags each request with its verdict, and can block impostors. See docs/options.md."""

    def __init__(self, app: ASGIApp, **options: Any) -> None:
        # Servers look here to tell ASGI 3 from ASGI 2 and WSGI. Calls go to the class's __call__,
        # which hands back the app's own coroutine and so spares each request one of ours.
        self.__call__ = self._coroutine  # type: ignore[method-assign]
        try:
            self._gate = Gate(**options)
        except ConfigError as error:
            if not _built_during_lifespan():
                raise
            self.app = _failing_startup(error)
            return
        self._claims = self._gate.claims
        proxies = self._gate.proxies
        self._roles = {
            name.encode(): (name == proxies.header, name == X_FORWARDED_FOR)
            for name in proxies.watched_headers
        }
        self._usual_header = X_FORWARDED_FOR.encode() if proxies.header == X_FORWARDED_FOR else None
        self._ordinary = _COMMON_HEADERS.difference(self._roles)
        self.verifier = self._gate.verifier
        tags = self._gate.robots_tags
        self.app = _tagging(app, tags) if tags else app

    async def _coroutine(self, scope: Scope, receive: Receive, send: Send) -> None:
        await ApplebotMiddleware.__call__(self, scope, receive, send)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        app = self.app
        try:
            headers, state = scope["headers"], scope["state"]
        except KeyError:
            if "headers" not in scope:  # lifespan
                return app(scope, receive, send)
            headers, state = scope["headers"], scope.setdefault("state", {})
        for name, value in headers:
            if name == b"user-agent":
                crawler = self._claims.crawler(value)
                break
        else:  # servers should lower-case header names, but need not
            crawler = self._claims.crawler(dict(lowered_headers(scope)).get(b"user-agent", b""))
        if crawler is None:
            state["applebot"] = UNCLAIMED
            if _guards_exist:
                return self._serve_guarded(UNCLAIMED, scope, receive, send)
            return app(scope, receive, send)

        ordinary = self._ordinary
        forwarding = None
        for name, value in headers:
            if name in ordinary:
                continue
            if forwarding is None and name == self._usual_header:
                forwarding = value, value
            else:
                forwarding = self._noting(name, value, forwarding)
        try:
            peer = scope["client"][0] or ""
        except (LookupError, TypeError):  # no client: a Unix socket
            peer = ""
        gate = self._gate
        claim = gate.proxies, crawler, peer, forwarding
        verdict = self.verifier.recall(claim)
        if verdict is None:
            return self._judge_and_serve(claim, scope, receive, send)
        state["applebot"] = verdict
        if gate.reacts or _guards_exist:
            app = self._app_for(verdict, scope)
        return app(scope, receive, send)

    async def _judge_and_serve(
        self, claim: Claim, scope: Scope, receive: Receive, send: Send
    ) -> None:
        verdict = scope["state"]["applebot"] = await self._gate.ajudge(claim)
        await self._app_for(verdict, scope)(scope, receive, send)

    def _app_for(self, verdict: Verdict, scope: Scope) -> ASGIApp:
        if self._gate.objects_to(verdict) and self._gate.refuses(verdict, self._path(scope)):
            return close_websocket if scope["type"] == "websocket" else self._refusal(verdict)
        return partial(self._serve_guarded, verdict) if _guards_exist else self.app

    def _path(self, scope: Scope) -> str:
        path: str = scope["path"]
        return path

    def _refusal(self, verdict: Verdict) -> ASGIApp:
        custom = self._gate.custom_refusal(verdict)
        return _PLAIN_REFUSAL if custom is None else uncached_refusal(custom)

    def _serve_guarded(
        self, verdict: Verdict, scope: Scope, receive: Receive, send: Send
    ) -> Awaitable[None]:
        visit = scope[VISIT_KEY] = GuardedVisit(verdict)

        def mark(headers: MutableHeaders) -> None:
            if visit.cache_policy:
                forbid_caching(headers, visit.cache_policy)

        return self.app(scope, receive, editing(send, mark))

    def _noting(self, name: bytes, value: bytes, forwarding: _Forwarding) -> _Forwarding:
        """`forwarding` with one more header taken into account. Repeated headers form a list."""
        roles = self._roles.get(name) or self._roles.get(name.lower())
        if roles is None:
            return forwarding
        is_believed, is_xff = roles
        believed, xff = forwarding or (b"", b"")
        if is_believed:
            believed = believed + b"," + value if believed else value
        if is_xff:
            xff = xff + b"," + value if xff else value
        return believed, xff


def _built_during_lifespan() -> bool:
    """Starlette builds its middleware inside the server's first call, the lifespan one.

    Uvicorn takes an exception there to mean "no lifespan support", starts anyway, and answers
    every request with a 500. A bad option has to be reported through the protocol instead.
    """
    for frame, _ in islice(walk_stack(sys._getframe()), 5):
        scope = frame.f_locals.get("scope") if frame.f_code.co_name == "__call__" else None
        if isinstance(scope, dict) and scope.get("type") == "lifespan":
            return True
    return False


def _failing_startup(error: ConfigError) -> ASGIApp:
    async def fail(scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.failed", "message": f"applebot-verify: {error}"})
        raise error

    return fail


def _tagging(app: ASGIApp, tags: RobotsTags) -> ASGIApp:
    def tagging_app(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if value := tags.value_for(scope.get("path", "")):
            send = editing(send, lambda headers: headers.append(ROBOTS_HEADER, value))
        return app(scope, receive, send)

    return tagging_app
