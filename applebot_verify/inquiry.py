"""One claim, from gathering its evidence to its verdict. Callers differ only in how they wait."""

import time
from concurrent.futures import Future
from contextlib import suppress

from applebot_verify.batch import BatchResolver
from applebot_verify.crawlers import Crawler
from applebot_verify.evidence import LIST_CONFIRMS_FOR, MINUTE, DnsAnswer, Listing
from applebot_verify.lookups import Lookups
from applebot_verify.ranges import PublishedList
from applebot_verify.reasons import Reason
from applebot_verify.verdict import Verdict, decide, listed_prefix, unusable


class Inquiry:
    """Creating one starts what is needed in the background; a batch's waits for its lists."""

    __slots__ = ("_lists", "_lookup", "_meanwhile", "_methods", "_missing", "address", "crawler")

    def __init__(
        self,
        crawler: Crawler,
        address: str | None,
        methods: tuple[str, ...],
        lists: list[PublishedList],
        lookups: Lookups,
        *,
        sheddable: bool = False,
        missing: Reason = Reason.NO_ADDRESS,
        batch: BatchResolver | None = None,
        logged: bool = False,
    ) -> None:
        self.crawler = crawler
        self.address = address
        self._methods = methods
        self._lists = lists
        self._missing = missing
        self._meanwhile: DnsAnswer | None = None
        self._lookup: Future[DnsAnswer] | None = None
        if address is None or unusable(address):
            self._lists = []
            return
        listed = bool(listed_prefix(crawler, address, self._listings()))
        for published in lists:
            published.keep_fresh(missed=not listed, wait=batch is not None)
        if "dns" in methods and crawler.has_dns_for(address):
            # In a log, today's list may not be the one that counts.
            if methods[0] == "ranges" and listed and not logged:
                return
            self._meanwhile, self._lookup = lookups.start(
                address,
                crawler,
                sheddable=sheddable,
                urgent=listed or address in crawler.own_networks,
                confirm=batch.confirm if batch else None,
            )

    @property
    def pending(self) -> bool:
        return self._lookup is not None and not self._lookup.done()

    @property
    def dns(self) -> DnsAnswer | None:
        if self._lookup and self._lookup.done():
            self._meanwhile, self._lookup = self._lookup.result(), None
        return self._meanwhile

    def wait(self, timeout: float | None = None) -> None:
        if self._lookup:
            with suppress(TimeoutError):
                self._lookup.result(timeout)

    async def await_dns(self, timeout: float | None = None) -> None:
        import asyncio

        if self._lookup is None:
            return
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # trio: the look-up finishes for this address's next request
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await asyncio.wrap_future(self._lookup, loop=loop)

    def valid_until(self) -> float:
        """How long a verdict reached next may be repeated, unless a list changes."""
        soon = time.time() + MINUTE  # lists age, and they learn of use from new inquiries
        return min(soon, self.dns.expires) if self.dns else soon

    def verdict(self, when: float | None = None) -> Verdict:
        """The verdict on a request that arrives now, or that was logged at `when`."""
        return decide(
            self.crawler,
            self.address,
            methods=self._methods,
            dns=self.dns,
            listings=self._listings(when),
            before_history=when is not None and self._predates_history(when),
            missing=self._missing,
        )

    def _listings(self, when: float | None = None) -> list[Listing]:
        address, now = self.address or "", time.time()
        if when is None:
            return [each.history.listing_now(address, now) for each in self._lists]
        return [each.history.listing_then(address, when, now) for each in self._lists]

    def _predates_history(self, when: float) -> bool:
        if self._lists:
            return any(each.history.begins_after(when) for each in self._lists)
        # With DNS alone there is no history, and today's answer speaks only for recent days.
        return when < time.time() - LIST_CONFIRMS_FOR
