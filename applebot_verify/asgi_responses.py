"""The few ASGI messages that we send or change ourselves."""

from collections.abc import Awaitable, Callable, Mapping

from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from applebot_verify.caching import REFUSED, forbid_caching


def fixed_response(status: int, text: str, headers: Mapping[str, str]) -> ASGIApp:
    """A response that many requests can share: each gets its own copy of the headers."""
    response = Response(text, status, headers, media_type="text/plain" if text else None)
    raw_headers, body = response.raw_headers, response.body

    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": status, "headers": raw_headers[:]})
        await send({"type": "http.response.body", "body": body})

    return respond


def uncached_refusal(app: ASGIApp) -> ASGIApp:
    return lambda scope, receive, send: app(
        scope, receive, editing(send, lambda headers: forbid_caching(headers, REFUSED))
    )


async def close_websocket(scope: Scope, receive: Receive, send: Send) -> None:
    await send({"type": "websocket.close", "code": 1008})  # before the handshake, this is a 403


def editing(send: Send, edit: Callable[[MutableHeaders], None]) -> Send:
    """A `send` that lets `edit` change the response's headers on their way out."""

    def send_edited(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            raw = lowered_headers(message)
            edit(MutableHeaders(raw=raw))
            message = {**message, "headers": raw}
        return send(message)

    return send_edited


def lowered_headers(message: Message) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in message.get("headers", ())]
