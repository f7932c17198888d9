"""Django middleware, sync and async. The verdict is `request.applebot`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponseBase, HttpResponseForbidden

from applebot_verify.caching import GUARDED, REFUSAL_TEXT, REFUSED, forbid_caching
from applebot_verify.errors import ConfigError
from applebot_verify.gate import Gate
from applebot_verify.guard import Guard
from applebot_verify.options import from_setting
from applebot_verify.robots_tags import ROBOTS_HEADER
from applebot_verify.verdict import UNCLAIMED, Verdict

__all__ = ["ApplebotMiddleware", "require_verified"]

_View = Callable[..., Any]
_CACHE_POLICY = "applebot_verify.cache_policy"
_OURS = "applebot_verify.django.ApplebotMiddleware"
_PAGE_CACHE = "django.middleware.cache.FetchFromCacheMiddleware"


class ApplebotMiddleware:
    """Takes its options from the APPLEBOT_VERIFY setting. See docs/options.md."""

    sync_capable = async_capable = True

    def __init__(self, get_response: _View) -> None:
        try:
            self._gate = _gate_from_settings()
        except ConfigError as error:
            raise ImproperlyConfigured(str(error)) from None
        self._claims = self._gate.claims
        self._get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)

    def __call__(self, request: Any) -> Any:
        crawler = self._claims.crawler(request.META.get("HTTP_USER_AGENT", ""))
        request.applebot = UNCLAIMED
        if self._is_async:
            return self._acall(request, crawler)
        if crawler is not None:
            verdict = self._gate.judge(self._gate.claim_in(request.META, crawler))
            if refusal := self._refusal(request, verdict):
                return refusal
        return self._finish(request, self._get_response(request))

    async def _acall(self, request: Any, crawler: str | None) -> Any:
        if crawler is not None:
            claim = self._gate.claim_in(request.META, crawler)
            verdict = self._gate.verifier.recall(claim)
            if verdict is None:
                verdict = await self._gate.ajudge(claim)
            if refusal := self._refusal(request, verdict):
                return refusal
        return self._finish(request, await self._get_response(request))

    def _refusal(self, request: Any, verdict: Verdict) -> HttpResponseBase | None:
        request.applebot = verdict
        if self._gate.objects_to(verdict) and self._gate.refuses(verdict, request.path):
            return _refused(self._gate.custom_refusal(verdict))
        return None

    def _finish(self, request: Any, response: HttpResponseBase) -> HttpResponseBase:
        if policy := request.META.get(_CACHE_POLICY):  # again: other middleware may have undone it
            forbid_caching(response.headers, policy)
        tags = self._gate.robots_tags
        if tags and (value := tags.value_for(request.path)):
            # Django holds one value a header. A page from its cache may carry ours already.
            own = response.get(ROBOTS_HEADER) or ""
            if not own.endswith(value):
                response[ROBOTS_HEADER] = f"{own}, {value}" if own else value
        return response


def require_verified(*crawlers: object) -> Callable[[_View], _View]:
    """A view decorator that admits the named crawlers, by default Applebot, once verified."""
    guard = Guard(crawlers)

    def admits(request: Any) -> bool:
        policy = request.META[_CACHE_POLICY] = guard.policy(getattr(request, "applebot", None))
        return policy == GUARDED

    def decorate(view: _View) -> _View:
        def guarded(request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not admits(request):
                return _refused()
            return _uncached(view(request, *args, **kwargs), GUARDED)

        async def aguarded(request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not admits(request):
                return _refused()
            return _uncached(await view(request, *args, **kwargs), GUARDED)

        return wraps(view)(aguarded if iscoroutinefunction(view) else guarded)

    return decorate


def _refused(custom: HttpResponseBase | None = None) -> HttpResponseBase:
    response = custom or HttpResponseForbidden(REFUSAL_TEXT, content_type="text/plain")
    # Django would log each 403 as well, without our rate limit.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return _uncached(response, REFUSED)


def _uncached(response: HttpResponseBase, policy: str) -> HttpResponseBase:
    forbid_caching(response.headers, policy)
    return response


def _gate_from_settings() -> Gate:
    options = from_setting(getattr(settings, "APPLEBOT_VERIFY", {}))
    try:
        return Gate(**options)
    except ConfigError as error:
        raise ConfigError(f"APPLEBOT_VERIFY: {error}") from None


@checks.register
def check_settings(**kwargs: Any) -> list[checks.CheckMessage]:
    try:
        _gate_from_settings()
    except ConfigError as error:
        return [checks.Error(str(error), id="applebot_verify.E001")]
    order = list(settings.MIDDLEWARE or ())
    if _OURS not in order and not ApplebotMiddleware.__subclasses__():
        return [checks.Warning(f"{_OURS} is not in MIDDLEWARE.", id="applebot_verify.W001")]
    if _OURS in order and _PAGE_CACHE in order[: order.index(_OURS)]:
        problem = "Cached pages are served before crawlers are verified."
        hint = f"Move {_OURS} above {_PAGE_CACHE}."
        return [checks.Warning(problem, hint=hint, id="applebot_verify.W002")]
    return []
