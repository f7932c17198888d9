"""A Flask extension. The verdict is `g.applebot`."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from flask import Flask, Response, current_app, g, make_response, request

from applebot_verify.caching import GUARDED, REFUSAL_TEXT, REFUSED, forbid_caching
from applebot_verify.errors import ConfigError
from applebot_verify.gate import Gate
from applebot_verify.guard import Guard
from applebot_verify.options import ENV_PREFIX
from applebot_verify.robots_tags import ROBOTS_HEADER, RobotsTags
from applebot_verify.verdict import UNCLAIMED

__all__ = ["ApplebotVerify", "require_verified"]

_View = Callable[..., Any]


class ApplebotVerify:
    """Takes options as arguments, or from `app.config`. See docs/options.md."""

    def __init__(self, app: Flask | None = None, **options: Any) -> None:
        self._options = options
        if app is not None:
            self.init_app(app)

    def init_app(self, app: Flask) -> None:
        grouped = app.config.get("APPLEBOT_VERIFY", {})
        if not isinstance(grouped, Mapping):
            raise ConfigError(f"APPLEBOT_VERIFY: expected a dict of options, not {grouped!r}")
        options = {str(name).lower(): value for name, value in grouped.items()}
        gate = Gate(**options | app.config.get_namespace(ENV_PREFIX) | self._options)
        app.extensions["applebot_verify"] = gate.verifier
        # First, so that the app's own hooks see the verdict whenever they were registered.
        app.before_request_funcs.setdefault(None, []).insert(0, lambda: _inspect(gate))
        if (
            tags := gate.robots_tags
        ):  # first here too, which runs it last, after the app set its own
            app.after_request_funcs.setdefault(None, []).insert(0, lambda done: _tag(tags, done))


def _inspect(gate: Gate) -> Response | None:
    environ = request.environ
    crawler = gate.claims.crawler(environ.get("HTTP_USER_AGENT", ""))
    if crawler is None:
        g.applebot = UNCLAIMED
        return None
    verdict = g.applebot = gate.judge(gate.claim_in(environ, crawler))
    if gate.objects_to(verdict) and gate.refuses(verdict, request.root_path + request.path):
        return _refused(gate.custom_refusal(verdict))
    return None


def _tag(tags: RobotsTags, response: Response) -> Response:
    if value := tags.value_for(request.root_path + request.path):
        response.headers.add(ROBOTS_HEADER, value)
    return response


def require_verified(*crawlers: object) -> Callable[[_View], _View]:
    """A view decorator that admits the named crawlers, by default Applebot, once verified."""
    guard = Guard(crawlers)

    def decorate(view: _View) -> _View:
        @wraps(view)
        def guarded(*args: Any, **kwargs: Any) -> Response:
            if not guard.admits(g.get("applebot")):
                return _refused()
            return _uncached(current_app.ensure_sync(view)(*args, **kwargs), GUARDED)

        return guarded

    return decorate


def _refused(custom: object = None) -> Response:
    plain = (REFUSAL_TEXT, 403, {"Content-Type": "text/plain; charset=utf-8"})
    return _uncached(plain if custom is None else custom, REFUSED)


def _uncached(result: Any, policy: str) -> Response:
    response = make_response(result)
    forbid_caching(response.headers, policy)
    return response
