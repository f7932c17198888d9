"""The verifier: from an address and a User-Agent to a verdict."""

import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any

from applebot_verify.address import canonical
from applebot_verify.batch import BatchResolver
from applebot_verify.crawlers import Claims, Selection
from applebot_verify.inquiry import Inquiry
from applebot_verify.lookups import Lookups
from applebot_verify.ranges import ListStatus, PublishedList
from applebot_verify.rdns import Resolver
from applebot_verify.settings import read_settings
from applebot_verify.stats import Stats, Tally
from applebot_verify.verdict import UNCLAIMED, Verdict

_MAX_REMEMBERED = 8192

Remembered = tuple[Verdict, float, Tally]  # a verdict, when it lapses, and where it is counted


class Verifier:
    """Checks crawler claims. Share one between threads, tasks and event loops.

    An option left at None comes from its APPLEBOT_VERIFY_ variable, or else from the default in
    docs/options.md. `verify`, `averify`, `verify_many`, `refresh` and `stats` are public; the
    other members serve the middleware and the command.
    """

    def __init__(
        self,
        *,
        crawlers: Selection | None = None,
        methods: Sequence[str] | None = None,
        nameservers: Sequence[str] | None = None,
        dns_timeout: float | None = None,
        range_urls: Mapping[str, str | PathLike[str]] | None = None,
        refresh: bool | None = None,
        cache_dir: str | PathLike[str] | None = None,
        offline: bool | None = None,
        redis_url: str | None = None,
    ) -> None:
        self.settings = settings = read_settings(
            crawlers=crawlers,
            methods=methods,
            nameservers=nameservers,
            dns_timeout=dns_timeout,
            range_urls=range_urls,
            refresh=refresh,
            cache_dir=cache_dir,
            offline=offline,
            redis_url=redis_url,
        )
        self.claims = Claims(settings.crawlers.values())
        self.memo: dict[Hashable, Remembered] = {}
        self.list_changes = 0
        self._stats = Stats(settings.crawlers)
        resolver = Resolver(settings.nameservers, settings.dns_timeout)
        shared = None
        if settings.redis_url:
            from applebot_verify.fleet import SharedAnswers

            shared = SharedAnswers(settings.redis_url, resolver)
        self.lookups = Lookups(resolver, shared, self._stats)
        self.lists = {
            name: PublishedList(
                name,
                source,
                cache_dir=settings.cache_dir,
                automatic=settings.refresh,
                offline=settings.offline,
                on_change=self._list_changed,
            )
            for name, source in settings.sources.items()
        }

    def verify(self, ip: object, user_agent: str | bytes | None) -> Verdict:
        """Is the client at `ip` the crawler that `user_agent` claims? Waits for DNS."""
        found = self._open(ip, user_agent)
        if isinstance(found, Verdict):
            return found
        found[0].wait()
        return self.conclude(*found)

    async def averify(self, ip: object, user_agent: str | bytes | None) -> Verdict:
        """The same as `verify`, without blocking the event loop."""
        found = self._open(ip, user_agent)
        if isinstance(found, Verdict):
            return found
        await found[0].await_dns()
        return self.conclude(*found)

    def verify_many(self, pairs: Iterable[tuple[object, str | bytes | None]]) -> list[Verdict]:
        """One verdict for each (ip, user_agent), in order. Waits for DNS and for lists."""
        claims = [(self.claims.crawler(user_agent or ""), str(ip)) for ip, user_agent in pairs]
        inquiries = self.inquire_many((name, ip) for name, ip in claims if name)
        verdicts = {claim: inquiry.verdict() for claim, inquiry in inquiries.items()}
        return [self.count(verdicts[name, ip]) if name else UNCLAIMED for name, ip in claims]

    def refresh(self) -> dict[str, ListStatus]:
        """Fetch every enabled list now. A failure is reported in its status, never raised."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(max(len(self.lists), 1)) as pool:
            statuses = pool.map(PublishedList.refresh, self.lists.values())
            return {status.name: status for status in statuses}

    def stats(self) -> dict[str, Any]:
        """This process's verdicts, DNS look-ups and lists, as plain data."""
        lists = {name: asdict(published.status()) for name, published in self.lists.items()}
        return self._stats.snapshot() | {"lists": lists}

    def inquire(self, crawler: str, address: str | None, **manner: Any) -> Inquiry:
        settings = self.settings
        lists = self.lists_of(crawler)
        return Inquiry(
            settings.crawlers[crawler], address, settings.methods, lists, self.lookups, **manner
        )

    def inquire_many(self, claims: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Inquiry]:
        """A finished inquiry for each distinct (crawler, ip)."""
        claims = list(dict.fromkeys(claims))
        for crawler in {crawler for crawler, _ in claims}:  # so that the lists arrive together
            for published in self.lists_of(crawler):
                published.keep_fresh(missed=False, wait=False)
        batch = BatchResolver(self.lookups.resolver)
        inquiries = {
            (crawler, ip): self.inquire(crawler, canonical(ip), batch=batch)
            for crawler, ip in claims
        }
        for inquiry in inquiries.values():
            inquiry.wait()
        batch.finish()
        return inquiries

    def lists_of(self, crawler: str) -> list[PublishedList]:
        if "ranges" not in self.settings.methods:
            return []
        return [self.lists[name] for name in self.settings.crawlers[crawler].lists]

    def recall(self, key: Hashable) -> Verdict | None:
        remembered = self.memo.get(key)
        if remembered is None or remembered[1] < time.time():
            return None
        remembered[2].count += 1
        return remembered[0]

    def conclude(self, inquiry: Inquiry, key: Hashable | None) -> Verdict:
        """Reach the verdict, count it, and remember it under `key`."""
        if len(self.memo) >= _MAX_REMEMBERED:
            self.memo = {}
        # Taken first: if a list is swapped meanwhile, this verdict lands in the discarded memo.
        memo, valid_until = self.memo, inquiry.valid_until()
        verdict = self.count(inquiry.verdict())
        if key is not None:
            memo[key] = (verdict, valid_until, self._tally(verdict))
        return verdict

    def count(self, verdict: Verdict) -> Verdict:
        self._tally(verdict).count += 1
        return verdict

    def _open(
        self, ip: object, user_agent: str | bytes | None
    ) -> Verdict | tuple[Inquiry, Hashable | None]:
        """The verdict if it is known already, or else what `conclude` needs."""
        crawler = self.claims.crawler(user_agent or "")
        if crawler is None:
            return UNCLAIMED
        key = (crawler, str(ip))
        if (verdict := self.recall(key)) is not None:
            return verdict
        address = canonical(key[1])
        return self.inquire(crawler, address), key if address else None

    def _tally(self, verdict: Verdict) -> Tally:
        return self._stats.verdicts[verdict.crawler or ""][verdict.status]

    def _list_changed(self) -> None:
        self.list_changes += 1
        self.memo = {}
