"""Recognising a log's format from its first lines."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from applebot_verify.logs.blocks import CHUNK_BYTES, Block, Kind, LogError
from applebot_verify.logs.formats.base import Hints, LogFormat, Unsuitable
from applebot_verify.logs.formats.delimited import delimited
from applebot_verify.logs.formats.described import described
from applebot_verify.logs.formats.jsonl import json_lines
from applebot_verify.logs.formats.text import (
    PatternFormat,
    combined,
    haproxy,
    heroku_router,
    load_balancer,
)
from applebot_verify.logs.formats.w3c import w3c

_SAMPLE_LINES = 100
_GIVE_UP_LINES = 5000
_GIVE_UP_BYTES = 8 << 20
_JSON_DOCUMENT = re.compile(rb"\s*+(?:\[\s*+\{|\{[ \r]*+\n)")
_UNREAD = PatternFormat("(?!)")


def formatted(blocks: Iterable[Block], hints: Hints) -> Iterator[tuple[LogFormat, Block]]:
    """Pair each block with its format. Blocks are held back only until that is known."""
    given = described(hints) if hints.log_format else None
    blocks = _plain_text(blocks)
    held: list[Block] = []
    held_bytes = lines_seen = 0
    log_format = problem = None
    for block in blocks:
        if not held and block.kind in (Kind.OVERSIZED, Kind.VERBATIM):
            yield _UNREAD, block
            continue
        held.append(block)
        lines = block.data.splitlines() if block.kind is Kind.LINES else []
        for start in range(0, len(lines), _SAMPLE_LINES):
            sample = lines[start : start + _SAMPLE_LINES]
            try:
                log_format = _confirm(given, sample) if given else recognise(sample, hints)
            except Unsuitable as error:
                problem = problem or error
            if log_format:
                break
        held_bytes += len(block.data)
        lines_seen += len(lines)
        trickling = len(block.data) < CHUNK_BYTES // 2  # do not keep someone at a terminal waiting
        patience = _SAMPLE_LINES if problem and trickling else _GIVE_UP_LINES
        if log_format or lines_seen > patience or held_bytes > _GIVE_UP_BYTES:
            break

    if log_format is None and any(block.data.strip() for block in held):
        raise LogError(problem or _unrecognised(held, hints))
    try:
        arranged = (log_format or _UNREAD).arrange(chain(held, blocks))
        yield from ((each, block) for each, block in arranged if block.data)
    except Unsuitable as error:
        raise LogError(error) from None


def recognise(sample: Sequence[bytes], hints: Hints) -> LogFormat | None:
    by_name: list[Callable[[], LogFormat | None]] = [
        lambda: w3c(sample, hints),
        lambda: json_lines(sample, hints, recognise),
        lambda: delimited(sample, hints),
    ]
    by_position: list[Callable[[], LogFormat | None]] = [
        lambda: combined(sample),
        lambda: load_balancer(sample),
        lambda: haproxy(sample),
        lambda: heroku_router(sample),
    ]
    if hints.ip_field or hints.user_agent_field:
        by_position = []
    problem = None
    # Headers are believed last, since a client can write what looks like one into a text log.
    for attempt in (*by_name[:2], *by_position, *by_name[2:]):
        try:
            if log_format := attempt():
                return log_format
        except Unsuitable as error:
            problem = problem or error
    if problem:
        raise problem
    return None


def _confirm(given: LogFormat, sample: Sequence[bytes]) -> LogFormat | None:
    return given if any(map(given.read, sample)) else None


def _plain_text(blocks: Iterable[Block]) -> Iterator[Block]:
    """Pass the blocks on, unless the first shows a file that cannot be read line by line."""
    blocks = iter(blocks)
    for block in blocks:
        start = block.data[:4096]
        if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or start[:16].count(0) == 8:
            raise LogError("it is UTF-16 text. Convert it first: iconv -f UTF-16 -t UTF-8 FILE")
        if start.startswith(b"PK\x03\x04"):
            raise LogError("it is a ZIP archive or a spreadsheet. Unpack it, or save it as CSV")
        if b"\r" in start.rstrip() and b"\n" not in block.data.rstrip():
            raise LogError(r"its lines end in CR alone. Convert it first: tr '\r' '\n' < FILE")
        if _JSON_DOCUMENT.match(start):
            raise LogError(
                "it is JSON, but not one object a line. Convert it first: jq -c '.[]' FILE "
                "for an array, or else jq -c . FILE"
            )
        yield block
        if block.kind is not Kind.VERBATIM:
            break
    yield from blocks


def _unrecognised(held: Sequence[Block], hints: Hints) -> str:
    first = next(block.data for block in held if block.data.strip()).strip().splitlines()[0]
    if hints.log_format:
        advice = "no line matches --log-format"
    elif hints.ip_field or hints.user_agent_field:
        advice = "it has no such named fields. For a text log, give --log-format instead"
    else:
        advice = (
            "its format is not recognised. Give --log-format with your nginx log_format or Apache "
            "LogFormat string, or for JSON and CSV, --ip-field and --user-agent-field"
        )
    return f"{advice}. It starts: {first[:200].decode(errors='replace')}"
