"""What the two proofs found out about an address."""

from typing import NamedTuple

from applebot_verify.reasons import Reason

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR

LIST_FRESH_FOR = 2 * DAY
LIST_CONFIRMS_FOR = 30 * DAY

_SILENCES = frozenset({Reason.DNS_TIMEOUT, Reason.DNS_FAILURE, Reason.DNS_NOT_AWAITED})


class DnsAnswer(NamedTuple):
    outcome: Reason
    names: tuple[str, ...] = ()  # the address's PTR records
    hostname: str | None = None  # the name that was resolved forward
    addresses: tuple[str, ...] = ()  # what that name resolved to
    expires: float = 0.0

    @property
    def confirms(self) -> bool:
        return self.outcome is Reason.DNS_CONFIRMED

    @property
    def answered(self) -> bool:
        return self.outcome not in _SILENCES


class Listing(NamedTuple):
    """What one list said of an address at the time of a request."""

    prefix: str | None = None
    age: float | None = None  # seconds since the list was fetched; None if it never was


NOT_AWAITED = DnsAnswer(Reason.DNS_NOT_AWAITED)
