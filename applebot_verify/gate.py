"""From a request to a verdict and a decision. The adapters only translate to and from this."""

import logging
from collections.abc import Callable, Mapping
from inspect import iscoroutinefunction
from typing import Any

from applebot_verify.errors import ConfigError, unknown
from applebot_verify.hints import Hints
from applebot_verify.inquiry import Inquiry
from applebot_verify.options import GATE_OPTIONS, VERIFIER_OPTIONS, imported, items, option
from applebot_verify.proxies import Client, Proxies
from applebot_verify.reasons import Reason
from applebot_verify.robots_tags import RobotsTags
from applebot_verify.text import printable
from applebot_verify.throttle import Patience, ThrottledLog
from applebot_verify.verdict import Verdict, undecided
from applebot_verify.verifier import Verifier

# Everything that a verdict depends on: (proxies, crawler, peer, forwarding). A plain tuple,
# because one is built for each claimed request and is the key that its verdict is kept under.
Claim = tuple[Proxies, str, str, tuple[str, str] | tuple[bytes, bytes] | None]

_MAX_REMEMBERED_LENGTH = 400
_GRACE = 0.3  # lets a look-up report its own time-out


class Gate:
    def __init__(self, **options: Any) -> None:
        for name in options.keys() - {*GATE_OPTIONS, *VERIFIER_OPTIONS}:
            raise unknown("option", name, GATE_OPTIONS + VERIFIER_OPTIONS)
        given = options.get
        self.proxies = Proxies(given("trusted_proxies"), given("client_ip_header"))
        self._blocks = option("action", given("action"), _action, None)
        if self._blocks is not None and not self.proxies.declared:
            raise ConfigError(
                "action blocks requests, so trusted_proxies must be set: behind an undeclared "
                "proxy the real crawler would be turned away. Use [] (or 0) if there is no proxy"
            )
        self._exempt_paths = option("exempt_paths", given("exempt_paths"), _paths, {"/robots.txt"})
        self._on_verdict = option("on_verdict", given("on_verdict"), _callback, None)
        self._refusal = option("refusal", given("refusal"), _callback, None)
        self.robots_tags = option("robots_tags", given("robots_tags"), RobotsTags, None)
        self.reacts = self._blocks is not None or self._on_verdict is not None
        self.verifier = _verifier(options)
        self.claims = self.verifier.claims

        self._environ_key = _environ_key(self.proxies.header)
        self._watched_keys = frozenset(map(_environ_key, self.proxies.watched_headers))
        self._longest_wait = self.verifier.settings.dns_timeout + _GRACE
        self._patience = Patience()
        self._hints = Hints(self.verifier)
        self._refusals = ThrottledLog(logging.WARNING, lines=10, period=60)
        self._errors = ThrottledLog(logging.ERROR, lines=5, period=60)

    def claim_in(self, environ: Mapping[str, Any], crawler: str) -> Claim:
        """The claim of a WSGI environ, or of Django's `request.META`."""
        forwarding = None
        if not environ.keys().isdisjoint(self._watched_keys):
            forwarding = environ.get(self._environ_key, ""), environ.get("HTTP_X_FORWARDED_FOR", "")
        return self.proxies, crawler, environ.get("REMOTE_ADDR") or "", forwarding

    def judge(self, claim: Claim) -> Verdict:
        verdict = self.verifier.recall(claim)
        if verdict is None:
            try:
                client, inquiry = self._inquire(claim)
                self._patience.wait(inquiry, self._longest_wait)
                verdict = self._conclude(claim, client, inquiry)
            except Exception:
                verdict = self._crashed(claim)
        return verdict

    async def ajudge(self, claim: Claim) -> Verdict:
        """Async callers try `verifier.recall(claim)` first, which spares them a coroutine."""
        try:
            client, inquiry = self._inquire(claim)
            await inquiry.await_dns(self._longest_wait)
            return self._conclude(claim, client, inquiry)
        except Exception:
            return self._crashed(claim)

    def objects_to(self, verdict: Verdict) -> bool:
        """Announce a claimed request, and ask `action` about it. Needed only if `reacts`."""
        if self._on_verdict is not None:
            self._call("on_verdict", self._on_verdict, verdict)
        return bool(self._call("action", self._blocks, verdict))

    def refuses(self, verdict: Verdict, path: str) -> bool:
        """Does a request that `action` objects to get a 403? Logs it if so."""
        if path in self._exempt_paths:
            return False
        if self._refusals.allows():
            self._refusals.write(
                f"Refused {printable(path, 200)} ({verdict.reason}). {verdict.explain()}"
            )
        return True

    def custom_refusal(self, verdict: Verdict) -> Any:
        """The user's own response, or None for the plain one."""
        return self._call("refusal", self._refusal, verdict)

    def _inquire(self, claim: Claim) -> tuple[Client, Inquiry]:
        proxies, crawler, peer, forwarding = claim
        client = proxies.client(peer, forwarding and (_text(forwarding[0]), _text(forwarding[1])))
        return client, self.verifier.inquire(
            crawler, client.address, sheddable=True, missing=client.missing
        )

    def _conclude(self, claim: Claim, client: Client, inquiry: Inquiry) -> Verdict:
        _, _, peer, forwarding = claim
        small = len(peer) + sum(map(len, forwarding or ())) <= _MAX_REMEMBERED_LENGTH
        verdict = self.verifier.conclude(inquiry, claim if small else None)
        self._hints.consider(verdict, client)
        return verdict

    def _crashed(self, claim: Claim) -> Verdict:
        self._log_error("Verification failed, so the request is served as unknown.")
        crawler = self.verifier.settings.crawlers[claim[1]]
        return self.verifier.count(undecided(crawler, Reason.INTERNAL_ERROR))

    def _call(self, name: str, callback: Callable[[Verdict], Any] | None, verdict: Verdict) -> Any:
        try:
            return None if callback is None else callback(verdict)
        except Exception:
            self._log_error(f"The {name} callback raised, and was ignored.")
            return None

    def _log_error(self, message: str) -> None:
        if self._errors.allows():
            self._errors.write(message, exc_info=True)


def _verifier(options: Mapping[str, Any]) -> Verifier:
    own = {name: options[name] for name in VERIFIER_OPTIONS if options.get(name) is not None}
    if own and options.get("verifier") is not None:
        raise ConfigError(f"verifier is given, so pass {', '.join(own)} to that Verifier instead")
    given = None if own else option("verifier", options.get("verifier"), _verifier_object, None)
    return given or Verifier(**own)


def _verifier_object(value: object) -> Verifier:
    verifier = imported(value)
    if not isinstance(verifier, Verifier):
        raise ConfigError(f"expected a Verifier, not {verifier!r}")
    return verifier


def _action(value: object) -> Callable[[Verdict], Any] | None:
    if isinstance(value, str) and "." not in value and ":" not in value:
        if value not in ("tag", "block"):
            raise unknown("action", value, ("tag", "block"))
        return _is_spoofed if value == "block" else None
    return _callback(value)


def _is_spoofed(verdict: Verdict) -> bool:
    return verdict.status == "spoofed"


def _callback(value: object) -> Callable[[Verdict], Any]:
    callback = imported(value)
    if not callable(callback):
        raise ConfigError(f"expected a function of the verdict, not {callback!r}")
    # A coroutine is always true: as an action, it would block the real crawler.
    if iscoroutinefunction(callback) or iscoroutinefunction(type(callback).__call__):
        raise ConfigError("expected a plain function of the verdict, not an async one")
    return callback


def _paths(value: object) -> set[str]:
    paths = items(value)
    for path in paths:
        if not isinstance(path, str) or not path.startswith("/"):
            raise ConfigError(f"{path!r} is not a path that starts with '/'")
    return set(paths)


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def _environ_key(header: str) -> str:
    return "HTTP_" + header.upper().replace("-", "_")
