"""A FastAPI dependency that lets only verified crawlers reach a route."""

from collections.abc import Awaitable, Callable

from fastapi import HTTPException
from starlette.requests import HTTPConnection

from applebot_verify.asgi import GUARDED_KEY, ApplebotMiddleware
from applebot_verify.caching import REFUSED
from applebot_verify.guard import Guard
from applebot_verify.verdict import Verdict

__all__ = ["require_verified"]


def require_verified(*crawlers: object) -> Callable[[HTTPConnection], Awaitable[Verdict]]:
    """For `Depends(require_verified())`. Admits the named crawlers, by default Applebot."""
    guard = Guard(crawlers)
    ApplebotMiddleware.guards_exist = True

    async def verified_crawler(connection: HTTPConnection) -> Verdict:
        if not guard.admits(getattr(connection.state, "applebot", None)):
            raise HTTPException(403, headers={"Cache-Control": REFUSED})
        setattr(connection.state, GUARDED_KEY, True)
        verdict: Verdict = connection.state.applebot
        return verdict

    return verified_crawler
