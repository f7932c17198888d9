"""Counts of what a verifier did in this process."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Any

from applebot_verify.verdict import Status

LATENCY_BOUNDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, float("inf"))


class Tally:
    """A count that a remembered verdict holds on to, so that counting takes no look-up."""

    __slots__ = ("count",)

    def __init__(self) -> None:
        self.count = 0


class Stats:
    def __init__(self, crawlers: Iterable[str]) -> None:
        claimed = (Status.VERIFIED, Status.SPOOFED, Status.UNKNOWN)
        self.verdicts = {name: {status: Tally() for status in claimed} for name in crawlers}
        self._dns_outcomes: Counter[str] = Counter()
        self._dns_latencies = [0] * len(LATENCY_BOUNDS)
        self._dns_seconds = 0.0

    def record_dns(self, outcome: str, seconds: float) -> None:
        self._dns_outcomes[outcome] += 1
        self._dns_latencies[bisect_left(LATENCY_BOUNDS, seconds)] += 1
        self._dns_seconds += seconds

    def snapshot(self) -> dict[str, Any]:
        return {
            "verdicts": {
                crawler: {status.value: tally.count for status, tally in tallies.items()}
                for crawler, tallies in self.verdicts.items()
            },
            "dns": {
                "outcomes": dict(self._dns_outcomes),
                "seconds": self._dns_seconds,
                "latency": dict(zip(map(str, LATENCY_BOUNDS), self._dns_latencies, strict=True)),
            },
        }
