"""DNS for a batch, which can afford a retry but not a time-out on each of 10,000 addresses."""

import logging
import threading
import time

from applebot_verify.crawlers import Crawler
from applebot_verify.evidence import MINUTE, DnsAnswer
from applebot_verify.rdns import KNOWN_ADDRESS, DnsError, Resolver, stamped
from applebot_verify.reasons import Reason

log = logging.getLogger("applebot_verify")

_SUSPICIOUS_FAILURES = 8
_GIVE_UP_FOR = MINUTE


class BatchResolver:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._probing = threading.Lock()
        self._failures_in_a_row = 0
        self._dead_until = 0.0
        self._ever_answered = self._reported = False

    def confirm(self, address: str, crawler: Crawler) -> DnsAnswer:
        if self._is_dead():
            return stamped(DnsAnswer(Reason.DNS_FAILURE))
        answer = self._resolver.confirm(address, crawler)
        if not answer.answered:
            answer = self._resolver.confirm(address, crawler)
        self._failures_in_a_row = 0 if answer.answered else self._failures_in_a_row + 1
        self._ever_answered |= answer.answered
        return answer

    def finish(self) -> None:
        if self._failures_in_a_row and not self._ever_answered:
            self._report()

    def _is_dead(self) -> bool:
        # Impostors' own zones fail too, so only a name that must exist can blame the resolver.
        with self._probing:
            now = time.monotonic()
            if self._failures_in_a_row >= _SUSPICIOUS_FAILURES and now >= self._dead_until:
                try:
                    self._resolver.names_of(KNOWN_ADDRESS)
                    self._failures_in_a_row = 0
                except DnsError:
                    self._dead_until = now + _GIVE_UP_FOR
                    self._report()
            return now < self._dead_until

    def _report(self) -> None:
        if not self._reported:
            self._reported = True
            log.warning("The DNS resolver is not answering; going on with the published lists.")
