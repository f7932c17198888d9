"""Middleware for any WSGI application. The verdict is `environ["applebot_verify.verdict"]`."""

from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.headers import Headers
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from applebot_verify.caching import REFUSAL_TEXT, REFUSED, forbid_caching
from applebot_verify.gate import Gate
from applebot_verify.robots_tags import ROBOTS_HEADER, RobotsTags
from applebot_verify.verdict import UNCLAIMED

__all__ = ["ApplebotMiddleware"]


class ApplebotMiddleware:
    """Tags each request with its verdict, and can block impostors. See docs/options.md."""

    def __init__(self, app: WSGIApplication, **options: Any) -> None:
        self._gate = Gate(**options)
        self._claims = self._gate.claims
        self.verifier = self._gate.verifier
        tags = self._gate.robots_tags
        self.app = _tagging(app, tags) if tags else app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        app = self.app
        crawler = self._claims.crawler(environ.get("HTTP_USER_AGENT", ""))
        if crawler is None:
            environ["applebot_verify.verdict"] = UNCLAIMED
            return app(environ, start_response)
        gate = self._gate
        verdict = environ["applebot_verify.verdict"] = gate.judge(gate.claim_in(environ, crawler))
        if gate.reacts and gate.objects_to(verdict) and gate.refuses(verdict, _path(environ)):
            app = gate.custom_refusal(verdict)
            if app is None:
                return _refuse(environ, start_response)
            start_response = _editing(start_response, lambda h: forbid_caching(h, REFUSED))
        return app(environ, start_response)


def _refuse(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    headers = [
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Content-Length", str(len(REFUSAL_TEXT))),
        ("Cache-Control", REFUSED),
    ]
    start_response("403 Forbidden", headers)
    return [] if environ.get("REQUEST_METHOD") == "HEAD" else [REFUSAL_TEXT.encode()]


def _tagging(app: WSGIApplication, tags: RobotsTags) -> WSGIApplication:
    def tagging_app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if value := tags.value_for(_path(environ)):
            start_response = _editing(start_response, lambda h: h.add_header(ROBOTS_HEADER, value))
        return app(environ, start_response)

    return tagging_app


def _editing(start_response: StartResponse, edit: Callable[[Headers], None]) -> StartResponse:
    def start(status: str, headers: list[tuple[str, str]], *rest: Any, **named: Any) -> Any:
        headers = list(headers)  # the application may reuse its list
        edit(Headers(headers))
        return start_response(status, headers, *rest, **named)

    return start


def _path(environ: WSGIEnvironment) -> str:
    path: str = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
    return path if path.isascii() else path.encode("latin-1", "replace").decode(errors="replace")
