"""The signals in a page's HTML and headers, before anything is concluded from them."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from applebot_verify.errors import ConfigError

# The last stands in for a quote in an encoding that we could not read.
_CURLY = re.compile("[\u2018-\u201f\ufffd]")
_OUR_META = re.compile(r"\bname=\W*(?:robots|applebot)(?![\w-])")
_AGENT = re.compile(r"\s*(?!max-|unavailable_after)([a-z][\w-]*)\s*:")
_PAYWALL = "isAccessibleForFree"


class Signal(NamedTuple):
    directives: frozenset[str]
    source: str
    doubtful: bool = False


@dataclass
class Markup:
    signals: list[Signal] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)  # scripts and style sheets
    base: str = ""
    paywalled: bool = False
    part_paywalled: bool = False
    broken_paywall: bool = False
    data_nosnippet: bool = False


def header_signals(headers: Iterable[tuple[str, str]]) -> Iterator[Signal]:
    for name, value in headers:
        if name.lower() != "x-robots-tag":
            continue
        ours, directives = True, set[str]()
        for piece in value.lower().split(","):
            if agent := _AGENT.match(piece):  # it holds for the pieces that follow, too
                ours, piece = agent[1] == "applebot", piece[agent.end() :]
            if ours:
                directives |= _directives(piece)
        yield Signal(frozenset(directives), f"the header X-Robots-Tag: {value[:200]}")


def read_markup(html: str) -> Markup:
    try:
        from selectolax.lexbor import LexborHTMLParser
    except ImportError:
        raise ConfigError(
            "reading HTML needs the audit extra: install applebot-verify[audit]"
        ) from None

    markup = Markup()
    page = LexborHTMLParser(html)
    for node in page.css("meta, script, link, base"):
        attributes = {name: value or "" for name, value in node.attributes.items()}
        if node.tag == "meta":
            markup.signals += _meta_signals(attributes)
        elif node.tag == "base":
            markup.base = markup.base or attributes.get("href", "")
        elif node.tag == "link":
            if {"stylesheet", "modulepreload"} & set(attributes.get("rel", "").lower().split()):
                markup.resources.append(attributes.get("href", ""))
        elif attributes.get("type", "").strip().lower().startswith("application/ld+json"):
            _read_json_ld(node.text(), markup)
        else:
            markup.resources.append(attributes.get("src", ""))
    markup.data_nosnippet = page.css_first("[data-nosnippet]") is not None
    return markup


def _meta_signals(attributes: dict[str, str]) -> Iterator[Signal]:
    name, content = attributes.get("name", "").strip().lower(), attributes.get("content", "")
    if _CURLY.search(name + content):
        # To a parser these are not quotes, so the directives may have spilt into other attributes.
        text = " ".join(f"{key}={value}" if value else key for key, value in attributes.items())
        if _OUR_META.search(text.lower()):
            yield Signal(_directives(text), f"<meta {text[:200]}>", doubtful=True)
    elif name in ("robots", "applebot"):
        yield Signal(_directives(content), f'<meta name="{name}" content="{content[:200]}">')


def _directives(text: str) -> frozenset[str]:
    # A value goes with its name: the "none" in "max-image-preview: none" is no directive.
    return frozenset(re.findall(r"([a-z][a-z_-]*+)(?:\s*:\s*[\w-]+)?", text.lower()))


def _read_json_ld(text: str, markup: Markup) -> None:
    if _PAYWALL not in text:
        return
    try:
        for node in _top_level(json.loads(text, strict=False)):
            is_part = "WebPageElement" in _each(node.get("@type"))
            markup.paywalled |= _not_free(node) and not is_part
            parts = [node] if is_part else _each(node.get("hasPart"))
            markup.part_paywalled |= any(map(_not_free, parts))
    except (ValueError, RecursionError):
        markup.broken_paywall = True


def _top_level(document: object) -> Iterator[dict[str, Any]]:
    for node in _each(document):
        if isinstance(node, dict):
            yield node
            yield from _top_level(node.get("@graph", []))


def _not_free(node: object) -> bool:
    value = node.get(_PAYWALL) if isinstance(node, dict) else None
    return str(value).strip().lower().rpartition("schema.org/")[2] == "false"


def _each(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
