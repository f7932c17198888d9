"""The verdict, and the one pure function that reaches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from applebot_verify.address import CLOUDFLARE_EDGE, NOT_PUBLIC
from applebot_verify.crawlers import Crawler
from applebot_verify.evidence import LIST_CONFIRMS_FOR, LIST_FRESH_FOR, DnsAnswer, Listing
from applebot_verify.reasons import Reason


class Status(StrEnum):
    VERIFIED = "verified"
    SPOOFED = "spoofed"
    UNKNOWN = "unknown"
    UNCLAIMED = "unclaimed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """Whether a request comes from the crawler that it names. True only when verified."""

    status: Status
    crawler: str | None = None
    operator: str | None = None
    purpose: str | None = None
    ip: str | None = None
    method: str | None = None
    hostname: str | None = None
    prefix: str | None = None
    reason: str

    @property
    def verified(self) -> bool:
        return self.status is Status.VERIFIED

    def __bool__(self) -> bool:
        return self.verified

    def explain(self) -> str:
        """The verdict and its reason as a sentence."""
        because = Reason(self.reason).sentence.format(hostname=self.hostname, prefix=self.prefix)
        summary = _SUMMARIES[self.status].format(
            who=self.ip or "The client", crawler=self.crawler or "an enabled crawler"
        )
        return f"{summary}: {because}."

    def as_dict(self) -> dict[str, str | None]:
        """The fields as plain strings, ready for JSON."""
        values = ((field, getattr(self, field)) for field in self.__slots__)
        return {field: value and str(value) for field, value in values}


_SUMMARIES = {
    Status.VERIFIED: "{who} is {crawler}",
    Status.SPOOFED: "{who} is not {crawler}",
    Status.UNKNOWN: "{who} may or may not be {crawler}",
    Status.UNCLAIMED: "Nothing to verify",
}

UNCLAIMED = Verdict(status=Status.UNCLAIMED, reason=Reason.NO_CLAIM.value)


def unusable(address: str) -> Reason | None:
    """Why this canonical address cannot be a crawler's or an impostor's own, if it cannot."""
    if address in NOT_PUBLIC:
        return Reason.PRIVATE_ADDRESS
    return Reason.CLOUDFLARE_EDGE if address in CLOUDFLARE_EDGE else None


def undecided(crawler: Crawler, reason: Reason, address: str | None = None) -> Verdict:
    return _verdict(Status.UNKNOWN, reason, crawler, address)


def listed_prefix(crawler: Crawler, address: str, listings: Sequence[Listing]) -> str | None:
    """The prefix that vouches for `address`. Rented addresses change hands, so lists lapse."""
    for prefix, age in listings:
        if prefix and ((age or 0) <= LIST_CONFIRMS_FOR or address in crawler.own_networks):
            return prefix
    return None


def decide(
    crawler: Crawler,
    address: str | None,
    *,
    methods: Sequence[str],
    dns: DnsAnswer | None,
    listings: Sequence[Listing],
    before_history: bool = False,
    missing: Reason = Reason.NO_ADDRESS,
) -> Verdict:
    """Weigh the evidence. `dns` is None and `listings` is empty where they do not apply.

    `missing` says why there is no address, if there is none.
    """
    if address is None:
        return undecided(crawler, missing)
    if problem := unusable(address):
        return undecided(crawler, problem, address)

    hostname = dns.hostname if dns and dns.confirms else None
    prefix = listed_prefix(crawler, address, listings)
    proofs = {"dns": hostname and Reason.DNS_CONFIRMED, "ranges": prefix and Reason.LISTED}
    for method in methods:
        if proof := proofs[method]:
            return _verdict(Status.VERIFIED, proof, crawler, address, method, hostname, prefix)

    if doubt := _doubt(crawler, address, dns, listings, before_history):
        return undecided(crawler, doubt, address)
    return _verdict(Status.SPOOFED, dns.outcome if dns else Reason.NOT_LISTED, crawler, address)


def _doubt(
    crawler: Crawler,
    address: str,
    dns: DnsAnswer | None,
    listings: Sequence[Listing],
    before_history: bool,
) -> Reason | None:
    """Why an address that nothing confirms might still be the crawler's."""
    if address in crawler.own_networks:
        return Reason.OPERATOR_NETWORK
    if dns and not dns.answered:
        return dns.outcome
    # Outside an operator's own networks, no newer or older list could have changed the answer.
    if not crawler.networks:
        for listing in listings:
            if listing.age is None:
                return Reason.LIST_MISSING
            if listing.age > LIST_FRESH_FOR and not before_history:
                return Reason.LIST_STALE
        if before_history and (dns or listings):
            return Reason.BEFORE_HISTORY
    if not dns and not listings:
        return Reason.NO_METHOD
    if dns and dns.outcome in crawler.inconclusive:
        return Reason.INCONCLUSIVE
    return None


def _verdict(
    status: Status,
    reason: Reason,
    crawler: Crawler,
    address: str | None,
    method: str | None = None,
    hostname: str | None = None,
    prefix: str | None = None,
) -> Verdict:
    return Verdict(
        status=status,
        crawler=crawler.name,
        operator=crawler.operator,
        purpose=crawler.purpose,
        ip=address,
        method=method,
        hostname=hostname,
        prefix=prefix,
        reason=reason.value,
    )
