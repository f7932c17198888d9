"""A FastAPI dependency that lets only verified crawlers reach a route."""

from collections.abc import Awaitable, Callable

from fastapi import HTTPException
from starlette.requests import HTTPConnection

from applebot_verify.asgi import VISIT_KEY, GuardedVisit, expect_guards
from applebot_verify.caching import REFUSED
from applebot_verify.guard import Guard
from applebot_verify.verdict import Verdict

__all__ = ["require_verified"]


def require_verified(*crawlers: object) -> Callable[[HTTPConnection], Awaitable[Verdict]]:
    """For `Depends(require_verified())`. Admits the named crawlers, by default Applebot."""
    guard = Guard(crawlers)
    expect_guards()

    async def verified_crawler(connection: HTTPConnection) -> Verdict:
        visit: GuardedVisit = connection.scope.get(VISIT_KEY) or GuardedVisit(None)
        visit.cache_policy = guard.policy(visit.verdict)
        if visit.cache_policy == REFUSED or visit.verdict is None:
            raise HTTPException(403, headers={"Cache-Control": REFUSED})
        return visit.verdict

    return verified_crawler
