"""A verdict for each distinct claim in a log, by the same rules as for live requests."""

import time
from collections.abc import Callable, Hashable
from functools import partial

from applebot_verify.batch import BatchResolver
from applebot_verify.hints import Hints
from applebot_verify.inquiry import Inquiry
from applebot_verify.logs.eras import Eras, Moment
from applebot_verify.logs.formats.base import LogFormat
from applebot_verify.proxies import Proxies
from applebot_verify.rdns import DENIAL_TTL
from applebot_verify.verdict import Verdict
from applebot_verify.verifier import Verifier

MAX_REMEMBERED = 40_000
_MAX_REMEMBERED_LENGTH = 200


class Finding:
    """What all the lines with one crawler, client and era have in common."""

    __slots__ = ("_hint", "_inquiry", "_when", "kind", "tag", "verdict")
    verdict: Verdict
    kind: str  # the status, or "unparsed"
    tag: bytes

    def __init__(
        self, inquiry: Inquiry, when: float, hint: Callable[[Verdict], None] | None
    ) -> None:
        self._hint = hint
        self._inquiry = inquiry
        self._when = when

    @property
    def pending(self) -> bool:
        return self._inquiry.pending

    def settle(self) -> None:
        self._inquiry.wait()
        self.verdict = verdict = self._inquiry.verdict(self._when)
        if self._hint:
            self._hint(verdict)
        self.kind = verdict.status
        tag = f"{verdict.status}:{verdict.crawler}"
        self.tag = (f"{tag}:{verdict.method}" if verdict.method else tag).encode()


UNPARSED = Finding.__new__(Finding)
UNPARSED.kind, UNPARSED.tag = "unparsed", b"unparsed"


class Findings:
    def __init__(self, verifier: Verifier, proxies: Proxies) -> None:
        self._verifier = verifier
        self._proxies = proxies
        self._hints = Hints(verifier)
        self.batch = BatchResolver(verifier.lookups.resolver)
        self.known: dict[Hashable, Finding] = {}
        self._inquiries: dict[tuple[str, str | None], Inquiry] = {}
        self._since = time.monotonic()
        self._start_over()

    def open(
        self, log_format: LogFormat, key: tuple[str, bytes, bytes, int], moment: Moment
    ) -> Finding:
        """Start on a claim that is not yet `known`. The caller settles the result."""
        crawler, client, forwarded, _ = key
        addresses = log_format.addresses(client.decode("latin-1"), forwarded.decode("latin-1"))
        if addresses is None:
            return UNPARSED
        if len(self.known) >= MAX_REMEMBERED or len(self._inquiries) >= MAX_REMEMBERED:
            self._forget()
        logged = self._proxies.logged_client(*addresses)
        address = logged.address
        inquiry = self._inquiries.get((crawler, address))
        if inquiry is None:
            inquiry = self._verifier.inquire(crawler, address, batch=self.batch, logged=True)
            self._inquiries[crawler, address] = inquiry
        hint = partial(self._hints.consider_missing_proxy, client=logged) if logged.behind else None
        finding = Finding(inquiry, moment.when, hint)
        if len(client) + len(forwarded) <= _MAX_REMEMBERED_LENGTH:
            self.known[key] = finding
        return finding

    @property
    def outdated(self) -> bool:
        """Has a list changed, and the eras with it?"""
        return self._list_changes != self._verifier.list_changes

    def _start_over(self) -> None:
        self._list_changes = self._verifier.list_changes
        self.eras = Eras(self._verifier.lists.values())
        self.known.clear()

    def _forget(self) -> None:
        self._inquiries.clear()
        self.known.clear()

    def renew(self, *, live: bool) -> None:
        """Between blocks: drop what a new list, or for a live log the clock, has overtaken."""
        if live and time.monotonic() - self._since > DENIAL_TTL:
            self._since = time.monotonic()
            self._forget()
            self._start_over()
        elif self.outdated:
            self._start_over()
