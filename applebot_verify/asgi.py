"""Middleware for Starlette, FastAPI or any ASGI application: `request.state.applebot`."""

import sys
from collections.abc import Awaitable, Callable
from itertools import islice
from traceback import walk_stack
from typing import Any, ClassVar

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from applebot_verify.caching import GUARDED, REFUSAL_TEXT, REFUSED, forbid_caching
from applebot_verify.errors import ConfigError
from applebot_verify.gate import Claim, Gate
from applebot_verify.robots_tags import ROBOTS_HEADER, RobotsTags
from applebot_verify.verdict import UNCLAIMED, Verdict

__all__ = ["ApplebotMiddleware"]

_Forwarding = tuple[bytes, bytes] | None

GUARDED_KEY = "applebot_guarded"
# Known to be in lower case already, which saves most of the time that a crawler's headers take.
_COMMON_HEADERS = frozenset(
    b"host user-agent accept accept-encoding accept-language connection from cache-control "
    b"if-modified-since if-none-match referer x-forwarded-proto x-forwarded-host".split()
)
_PLAIN_REFUSAL = PlainTextResponse(REFUSAL_TEXT, 403)


class ApplebotMiddleware:
    """Tags each request with its verdict, and can block impostors. See docs/options.md."""

    # A FastAPI dependency cannot reach a response that the endpoint builds, so we mark it for
    # the guard. Until a guard exists, no response needs watching.
    guards_exist: ClassVar[bool] = False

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
        self._client_ip_header = self._gate.proxies.header.encode()
        self._watched = frozenset(name.encode() for name in self._gate.proxies.watched_headers)
        self._ordinary = _COMMON_HEADERS - self._watched
        self.verifier = self._gate.verifier
        tags = self._gate.robots_tags
        self.app = _tagging(app, tags) if tags else app

    async def _coroutine(self, scope: Scope, receive: Receive, send: Send) -> None:
        await ApplebotMiddleware.__call__(self, scope, receive, send)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        app = self.app
        if scope["type"] == "lifespan":
            return app(scope, receive, send)
        if "state" not in scope:
            scope["state"] = {}
        for name, value in scope["headers"]:
            if name == b"user-agent":
                crawler = self._claims.crawler(value)
                break
        else:  # servers should lower-case header names, but need not
            crawler = self._claims.crawler(Headers(raw=_lowered(scope)).get("user-agent", ""))
        if crawler is None:
            scope["state"]["applebot"] = UNCLAIMED
            return app(scope, receive, send)

        ordinary = self._ordinary
        forwarding = None
        for name, value in scope["headers"]:
            if name not in ordinary:
                forwarding = self._noting(name.lower(), value, forwarding)
        client = scope.get("client")
        gate = self._gate
        claim = gate.proxies, crawler, client[0] or "" if client else "", forwarding
        verdict = self.verifier.recall(claim)
        if verdict is None or gate.reacts or ApplebotMiddleware.guards_exist:
            return self._serve(claim, verdict, scope, receive, send)
        scope["state"]["applebot"] = verdict
        return app(scope, receive, send)

    async def _serve(
        self, claim: Claim, verdict: Verdict | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if verdict is None:
            verdict = await self._gate.ajudge(claim)
        scope["state"]["applebot"] = verdict
        if self._gate.reacts and self._gate.refuses(verdict, self.path_of(scope)):
            await self._refusal(scope, verdict)(scope, receive, _editing(send, _mark_refused))
        elif verdict.verified and self.guards_exist:
            await self.app(scope, receive, _watching_for_guard(scope, send))
        else:
            await self.app(scope, receive, send)

    @staticmethod
    def path_of(scope: Scope) -> str:
        """The path that `exempt_paths` is compared with."""
        path: str = scope["path"]
        return path

    def _noting(self, name: bytes, value: bytes, forwarding: _Forwarding) -> _Forwarding:
        """`forwarding` with one more header taken into account. Repeated headers form a list."""
        if name not in self._watched:
            return forwarding
        believed, xff = forwarding or (b"", b"")
        if name == self._client_ip_header:
            believed = believed + b"," + value if believed else value
        if name == b"x-forwarded-for":
            xff = xff + b"," + value if xff else value
        return believed, xff

    def _refusal(self, scope: Scope, verdict: Verdict) -> ASGIApp:
        if scope["type"] == "websocket":
            return _close_websocket
        response: ASGIApp | None = self._gate.custom_refusal(verdict)
        return _PLAIN_REFUSAL if response is None else response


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


async def _close_websocket(scope: Scope, receive: Receive, send: Send) -> None:
    await send({"type": "websocket.close", "code": 1008})  # before the handshake, this is a 403


def _lowered(message: Message) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in message.get("headers", ())]


def _mark_refused(headers: MutableHeaders) -> None:
    forbid_caching(headers, REFUSED)


def _watching_for_guard(scope: Scope, send: Send) -> Send:
    def mark(headers: MutableHeaders) -> None:
        if scope["state"].get(GUARDED_KEY):
            forbid_caching(headers, GUARDED)

    return _editing(send, mark)


def _tagging(app: ASGIApp, tags: RobotsTags) -> ASGIApp:
    def tagging_app(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if value := tags.value_for(scope.get("path", "")):
            send = _editing(send, lambda headers: headers.append(ROBOTS_HEADER, value))
        return app(scope, receive, send)

    return tagging_app


def _editing(send: Send, edit: Callable[[MutableHeaders], None]) -> Send:
    def send_edited(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            raw = _lowered(message)
            edit(MutableHeaders(raw=raw))
            message = {**message, "headers": raw}
        return send(message)

    return send_edited
