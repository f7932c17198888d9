"""Keeping a response that depends on who asked out of every cache."""

from typing import Protocol

REFUSAL_TEXT = "Forbidden\n"
REFUSED = "no-store"
GUARDED = "private, no-store"

# CDNs and nginx obey the others in preference to Cache-Control.
CACHE_HEADERS = frozenset(
    {
        *("cache-control", "expires", "surrogate-control", "x-accel-expires"),
        *("cdn-cache-control", "cloudflare-cdn-cache-control"),
    }
)


class _Headers(Protocol):
    def __contains__(self, name: str, /) -> bool: ...
    def __setitem__(self, name: str, value: str, /) -> None: ...
    def __delitem__(self, name: str, /) -> None: ...


def forbid_caching(headers: _Headers, policy: str) -> None:
    """For a framework's case-insensitive headers."""
    for name in CACHE_HEADERS:
        if name in headers:
            del headers[name]
    headers["Cache-Control"] = policy
