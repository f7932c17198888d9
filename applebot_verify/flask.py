"""A Flask extension. The verdict is `g.applebot`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Flask, Response, current_app, g, request

from applebot_verify.caching import REFUSAL_TEXT, REFUSED, forbid_caching
from applebot_verify.gate import Gate
from applebot_verify.guard import Guard
from applebot_verify.options import ENV_PREFIX, from_setting
from applebot_verify.robots_tags import ROBOTS_HEADER
from applebot_verify.verdict import UNCLAIMED

__all__ = ["ApplebotVerify", "require_verified"]

_View = Callable[..., Any]
_CACHE_POLICY = "applebot_verify.cache_policy"
_REFUSAL = (REFUSAL_TEXT, 403, {"Content-Type": "text/plain; charset=utf-8"})


class ApplebotVerify:
    """Takes options as arguments, or from `app.config`. See docs/options.md."""

    def __init__(self, app: Flask | None = None, **options: Any) -> None:
        self._options = options
        if app is not None:
            self.init_app(app)

    def init_app(self, app: Flask) -> None:
        options = from_setting(app.config.get("APPLEBOT_VERIFY", {}))
        gate = Gate(**options | app.config.get_namespace(ENV_PREFIX) | self._options)
        app.extensions["applebot_verify"] = gate.verifier
        # In both lists, first place puts us outside the app's own hooks, whenever it added them.
        app.before_request_funcs.setdefault(None, []).insert(0, lambda: _inspect(gate))
        app.after_request_funcs.setdefault(None, []).insert(0, lambda done: _finish(gate, done))


def _inspect(gate: Gate) -> Any:
    environ = request.environ
    crawler = gate.claims.crawler(environ.get("HTTP_USER_AGENT", ""))
    if crawler is None:
        g.applebot = UNCLAIMED
        return None
    verdict = g.applebot = gate.judge(gate.claim_in(environ, crawler))
    if gate.objects_to(verdict) and gate.refuses(verdict, request.root_path + request.path):
        environ[_CACHE_POLICY] = REFUSED
        custom = gate.custom_refusal(verdict)
        return _REFUSAL if custom is None else custom
    return None


def _finish(gate: Gate, response: Response) -> Response:
    if policy := request.environ.get(_CACHE_POLICY):
        forbid_caching(response.headers, policy)
    if gate.robots_tags and (value := gate.robots_tags.value_for(request.root_path + request.path)):
        response.headers.add(ROBOTS_HEADER, value)
    return response


def require_verified(*crawlers: object) -> Callable[[_View], _View]:
    """A view decorator that admits the named crawlers, by default Applebot, once verified."""
    guard = Guard(crawlers)

    def decorate(view: _View) -> _View:
        @wraps(view)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            policy = request.environ[_CACHE_POLICY] = guard.policy(g.get("applebot"))
            return _REFUSAL if policy == REFUSED else current_app.ensure_sync(view)(*args, **kwargs)

        return guarded

    return decorate
