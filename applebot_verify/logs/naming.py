"""Picking out the few lines of a block that might name a crawler."""

import re
from collections.abc import Callable, Collection
from itertools import product

from applebot_verify.crawlers.claims import searcher
from applebot_verify.logs.blocks import Block, Kind


class NamingLines:
    def __init__(self, products: Collection[bytes]) -> None:
        self._products = frozenset(products)
        self._find_names = _name_finder(products)

    def in_block(self, block: Block) -> list[tuple[int, bytes]]:
        """Each candidate line, after the position of its line feed."""
        data = block.data
        names = self._find_names(data)
        if block.kind is Kind.RECORD:
            return [(len(data), data)] if names else []
        lines = []
        end = -1
        for _, position, _ in names:
            if position > end:
                start = data.rfind(b"\n", 0, position) + 1
                end = data.find(b"\n", position)
                if end < 0:
                    end = len(data)
                lines.append((end, data[start:end]))
        return lines

    def surely_in(self, line: bytes) -> bool:
        """For a line that cannot be parsed: is a whole name among its words?"""
        words = re.findall(rb"[\w-]+", re.sub(rb"%(?:25)?20", b" ", line.lower()))
        return not self._products.isdisjoint(words)


def _name_finder(products: Collection[bytes]) -> Callable[[bytes], list[tuple[int, int, int]]]:
    """Finds every place, and a few more, where text names a crawler in any letter case."""
    # Lower-casing a block takes longer than searching it. For a few names, searching for every
    # spelling of four of their letters is quicker.
    samples = {name[4:8] if len(name) >= 8 else name[:4] for name in products}
    if len(samples) <= 3:
        cases = ([{byte, *bytes([byte]).upper()} for byte in sample] for sample in samples)
        return searcher(bytes(spelling) for each in cases for spelling in product(*each))
    find = searcher({name[:6] for name in products})
    return lambda data: find(data.lower())
