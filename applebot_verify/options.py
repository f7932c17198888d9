"""Reading options: an argument beats its environment variable, which beats the default."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

from applebot_verify.errors import ConfigError, closest

T = TypeVar("T")

ENV_PREFIX = "APPLEBOT_VERIFY_"
VERIFIER_OPTIONS = (
    *("crawlers", "methods", "nameservers", "dns_timeout", "range_urls", "refresh"),
    *("cache_dir", "offline", "redis_url"),
)
GATE_OPTIONS = (
    *("verifier", "action", "trusted_proxies", "client_ip_header", "exempt_paths", "on_verdict"),
    *("refusal", "robots_tags"),
)


def option(name: str, value: object, parse: Callable[[Any], T], default: T) -> T:
    """One option's value. None counts as not given, and so does an empty variable."""
    origin = name
    if value is None:
        origin = ENV_PREFIX + name.upper()
        value = os.environ.get(origin)
        # For these two, an empty list means something.
        if value is None or (value == "" and name not in ("trusted_proxies", "exempt_paths")):
            return default
    try:
        return parse(value)
    except ConfigError as error:
        label = name if origin == name else f"{name} (from {origin})"
        raise ConfigError(f"{label}: {error}") from None


def refuse_misspelt_variables() -> None:
    # Only near misses: Kubernetes sets APPLEBOT_VERIFY_PORT and more for a service of our name.
    known = [name.upper() for name in VERIFIER_OPTIONS + GATE_OPTIONS]
    for variable in os.environ:
        name = variable.removeprefix(ENV_PREFIX)
        if name != variable and name not in known and (guess := closest(name, known, 0.75)):
            raise ConfigError(f"unknown variable {variable}. Did you mean {ENV_PREFIX}{guess}?")


def from_setting(value: object) -> dict[str, Any]:
    """The options in a framework's APPLEBOT_VERIFY setting, whose keys may be in capitals."""
    if not isinstance(value, Mapping):
        raise ConfigError(f"APPLEBOT_VERIFY: expected a dict of options, not {value!r}")
    return {str(name).lower(): item for name, item in value.items()}


def items(value: object) -> list[Any]:
    """A list, from a list, from comma-separated text or from a single value."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    return [value]


def pairs(value: object) -> dict[str, Any]:
    """A dict, from a mapping or from "key=value,key=value". A value may hold commas."""
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    result: dict[str, Any] = {}
    for item in map(str, items(value)):
        key, equals, rest = item.partition("=")
        if equals:
            result[key.strip()] = rest.strip()
        elif result:
            result[next(reversed(result))] += f",{item}"
        else:
            raise ConfigError(f"expected name=value, not {item!r}")
    return result


def boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ConfigError(f"expected true or false, not {value!r}")
    return word in ("1", "true", "yes", "on")


def seconds(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 < number <= 3600:
        raise ConfigError(f"expected a number of seconds above 0 and up to 3600, not {value!r}")
    return number


def path_text(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ConfigError(f"expected text or a path, not {value!r}")
    return os.fsdecode(value)


def check_port(url: str) -> None:
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ConfigError("the URL's host or port is malformed") from None


def imported(value: object) -> object:
    """The object itself, or the one that "package.module:name" names."""
    if not isinstance(value, str):
        return value
    from pkgutil import resolve_name

    try:
        return resolve_name(value)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"cannot import {value!r}: {error}") from None
