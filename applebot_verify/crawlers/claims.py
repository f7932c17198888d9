"""Which crawler does a User-Agent claim to be?"""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from applebot_verify.crawlers.entry import Crawler

_MAX_REMEMBERED = 4096
_MAX_REMEMBERED_LENGTH = 512
_MAX_EXAMINED = 2048
_PADDING = 8

# Only the last branch captures. The others swallow a name that is merely mentioned.
_PRODUCTS = re.compile(
    rb"""
      [a-z]++://[^\s;)]*+                               # a URL
    | (?:[\w-]++\.){1,8}+[a-z]{2,}+/[^\s;)]*+           # a URL without its scheme
    | (?:like|compatible\s++with)\s++[\w-]++            # a comparison
    | [\w-]++(?:[.+][\w-]++){0,8}+@[\w.-]*+             # an e-mail address
    | ([\w-]++(?:\.[\w-]++)*+)                          # a word or a host name
    """,
    re.VERBOSE,
)


def searcher(patterns: Iterable[bytes]) -> Callable[[bytes], list[tuple[int, int, int]]]:
    """A function that lists the (pattern, start, end) of each match in a text."""
    # With fewer than four first letters the library skips its SIMD search, which is three times
    # as fast. Control characters make up the number.
    padding = [bytes([byte]) * 8 for byte in (1, 2, 3)]
    automaton = BytesAhoCorasick(
        [*sorted(set(patterns)), *padding], MatchKind.LeftmostFirst, Implementation.DFA
    )
    return automaton.find_matches_as_indexes


class Claims:
    def __init__(self, crawlers: Iterable[Crawler]) -> None:
        self._by_product = {
            name.lower().encode(): crawler for crawler in crawlers for name in crawler.user_agents
        }
        self.products = self._by_product.keys()
        # A header that is nothing but a name gives itself away by being short.
        alone = {name for name, crawler in self._by_product.items() if crawler.whole_header}
        self._short = max(map(len, alone), default=0) + _PADDING
        # Six letters are as selective as a whole name, and many names share them.
        stems = {product[:6] for product in self._by_product.keys() - alone}
        self._locate_stems = searcher(stems)
        self._find_stems: Callable[[bytes], object] = (
            re.compile(min(stems)).search if len(stems) == 1 else self._locate_stems
        )
        self._seen: dict[str | bytes, Any] = {}

    def crawler(self, user_agent: str | bytes) -> str | None:
        """The name of the crawler that `user_agent` claims. Every request pays for this."""
        seen = self._seen
        name: str | Literal[False] | None = seen.get(user_agent, False)
        if name is not False:
            return name
        if type(user_agent) is bytes:  # an isinstance test that fails is slow
            lowered = user_agent.lower()
        else:
            lowered = user_agent.encode("ascii", "replace").lower()  # type: ignore[union-attr]
        length = len(lowered)
        find_stems = self._find_stems
        name = self._claimed(lowered) if length <= self._short or find_stems(lowered) else None
        if length <= _MAX_REMEMBERED_LENGTH:
            if len(seen) >= _MAX_REMEMBERED:
                seen.clear()
            seen[user_agent] = name
        return name

    def _claimed(self, lowered: bytes) -> str | None:
        start = 0
        if len(lowered) > _MAX_EXAMINED:  # reading every word of 60 KB would take milliseconds
            first_mention = min((at for _, at, _ in self._locate_stems(lowered)), default=0)
            start = max(first_mention - _MAX_EXAMINED // 4, 0)
        for product in _PRODUCTS.findall(lowered, start, start + _MAX_EXAMINED):
            crawler = self._by_product.get(product)
            if crawler is None or (crawler.whole_header and lowered.strip() != product):
                continue
            if not any(exception.encode() in lowered for exception in crawler.unless):
                return crawler.name
        return None
