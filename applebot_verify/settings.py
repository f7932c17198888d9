"""The verifier's options, checked and in one shape."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from applebot_verify.address import canonical, split_port
from applebot_verify.crawlers import CATALOGUE, Crawler, select
from applebot_verify.errors import ConfigError, unknown
from applebot_verify.options import (
    boolean,
    check_port,
    items,
    option,
    pairs,
    path_text,
    refuse_misspelt_variables,
    seconds,
)
from applebot_verify.ranges.source import Source

T = TypeVar("T")

METHODS = ("dns", "ranges")


@dataclass(frozen=True, kw_only=True)
class Settings:
    crawlers: Mapping[str, Crawler]
    methods: tuple[str, ...]
    nameservers: tuple[tuple[str, int], ...] | None
    dns_timeout: float
    sources: Mapping[str, Source]  # of the enabled crawlers' lists
    refresh: bool
    cache_dir: Path
    offline: bool
    redis_url: str | None
    overruled: tuple[str, ...]  # options that were given but can have no effect


def read_settings(**given: object) -> Settings:
    refuse_misspelt_variables()

    def read(name: str, parse: Callable[[Any], T], default: T) -> T:
        return option(name, given[name], parse, default)

    crawlers = read("crawlers", lambda value: select(items(value)), None) or select(["apple"])
    offline = read("offline", boolean, False)
    methods = read("methods", _methods, None)
    if offline and methods == ("dns",):
        raise ConfigError("offline leaves no method to verify by: methods has only 'dns'")
    nameservers = read("nameservers", _nameservers, None)
    redis_url = read("redis_url", _redis_url, None)
    refresh = read("refresh", boolean, None)
    mirrors = read("range_urls", partial(_mirrors, crawlers), None) or {}

    in_use = ("ranges",) if offline else methods or METHODS
    no_dns = "dns" not in in_use
    overruled = {
        "methods names dns, but offline is set": offline and methods and "dns" in methods,
        "refresh is set, but so is offline": offline and refresh,
        "nameservers is set, but DNS is not in use": no_dns and nameservers,
        "redis_url is set, but DNS is not in use": no_dns and redis_url,
        "range_urls is set, but methods leaves out ranges": mirrors and "ranges" not in in_use,
    }
    return Settings(
        crawlers=crawlers,
        methods=in_use,
        nameservers=nameservers,
        dns_timeout=read("dns_timeout", seconds, 1.0),
        sources=_sources(crawlers, mirrors),
        refresh=refresh is not False and not offline,
        cache_dir=read("cache_dir", _folder, None) or user_cache_path("applebot-verify"),
        offline=offline,
        redis_url=None if no_dns else redis_url,
        overruled=tuple(problem for problem, applies in overruled.items() if applies),
    )


def _methods(value: object) -> tuple[str, ...]:
    methods = items(value)
    for method in methods or [""]:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
    return tuple(dict.fromkeys(methods))


def _nameservers(value: object) -> tuple[tuple[str, int], ...]:
    servers = []
    for server in map(str, items(value) or [""]):
        address, port = canonical(server), split_port(server.strip())[1]
        if address is None or (port is not None and not 0 < port < 65536):
            raise ConfigError(f"{server!r} is not an address such as 127.0.0.1 or [::1]:5353")
        servers.append((address, port or 53))
    return tuple(servers)


def _redis_url(value: object) -> str:
    if not isinstance(value, str) or not value.startswith(("redis://", "rediss://", "unix://")):
        raise ConfigError("expected a redis://, rediss:// or unix:// URL")
    check_port(value)
    return value


def _folder(value: object) -> Path:
    return Path(path_text(value)).expanduser().absolute()


def _mirrors(enabled: Mapping[str, Crawler], value: object) -> dict[str, Source]:
    known = {name: None for crawler in (*CATALOGUE, *enabled.values()) for name in crawler.lists}
    mirrors = pairs(value)
    for name in mirrors.keys() - known.keys():
        raise unknown("list", name, known)
    return {name: Source(path_text(location)) for name, location in mirrors.items()}


def _sources(crawlers: Mapping[str, Crawler], mirrors: Mapping[str, Source]) -> dict[str, Source]:
    sources = {}
    for crawler in crawlers.values():
        for name, location in crawler.lists.items():
            try:
                sources[name] = mirrors.get(name) or Source(location)
            except ConfigError as error:
                raise ConfigError(f"crawler {crawler.name!r}: lists: {error}") from None
    return sources
