"""Whose address is the client's, given the peer, its headers and the proxies that we trust."""

import re
from typing import NamedTuple

from applebot_verify.address import (
    CLOUDFLARE,
    CLOUDFLARE_EDGE,
    CLOUDFLARE_WORKERS,
    NOT_PUBLIC,
    PRIVATE,
    Networks,
    canonical,
    canonical_prefix,
)
from applebot_verify.errors import ConfigError
from applebot_verify.forwarding import MAX_HOPS, forwarded_hops, list_hops
from applebot_verify.options import items, option
from applebot_verify.reasons import Reason

X_FORWARDED_FOR = "x-forwarded-for"
_FORWARDING_HEADERS = (
    *(X_FORWARDED_FOR, "forwarded", "x-real-ip", "cf-connecting-ip", "true-client-ip"),
    "fastly-client-ip",
)
_UNIX_PEERS = ("", "unix:", "localhost")  # as gunicorn, nginx and waitress report a socket

Forwarding = tuple[str, str]  # the values of client_ip_header and of X-Forwarded-For


class Client(NamedTuple):
    address: str | None
    missing: Reason = Reason.NO_ADDRESS  # why there is no address
    behind: str | None = None  # the hop directly to its left


class _Trust(NamedTuple):
    networks: Networks
    unix: bool = False
    hops: int = 0
    anyone: bool = False


class Proxies:
    def __init__(self, trusted_proxies: object = None, client_ip_header: object = None) -> None:
        trust = option("trusted_proxies", trusted_proxies, _trust, None)
        self.declared = trust is not None
        self._trust = trust or _Trust(Networks([]))
        self.trusts_any = self._trust.anyone
        self.header = option("client_ip_header", client_ip_header, _header, X_FORWARDED_FOR)
        # Any of these shows that a proxy, or someone posing as one, handled the request.
        self.watched_headers = frozenset([self.header, *_FORWARDING_HEADERS])

    def client(self, peer: str, forwarding: Forwarding | None) -> Client:
        """The client of a live request. `forwarding` is None if it has no such header at all."""
        if forwarding and not self.declared:
            return Client(None, Reason.UNDECLARED_PROXY)
        header, xff = forwarding or ("", "")
        address = canonical(peer)
        xff_hops = [canonical(hop) for hop in list_hops(xff)]
        # Servers such as uvicorn replace the peer with an entry of X-Forwarded-For. Their parsers
        # are looser than ours, hence the test on the raw text.
        rewritten = address is not None and (address in xff_hops or peer.strip() in xff)
        hops = xff_hops if rewritten else [address, *xff_hops]
        if self._is_proxy(peer):
            return self._read(header, hops)
        if not rewritten:
            return Client(address, behind=next(iter(xff_hops), None))
        if self.trusts_any and (client := self._read(header, hops)).address == address:
            return client
        return Client(None, Reason.FORGEABLE_ADDRESS)

    def logged_client(self, peer: str, header: str) -> Client:
        """The client of a logged request. A server that logs the client has done our work."""
        if self._is_proxy(peer):
            return self._read(header, [canonical(peer)])
        return Client(
            canonical(peer), behind=canonical(header.rpartition(",")[2]) if header else None
        )

    def _read(self, header: str, hops: list[str | None]) -> Client:
        if self.header == "cf-connecting-ip" and not _came_from_cloudflare(hops):
            return Client(None, Reason.FORGEABLE_ADDRESS)
        entries = forwarded_hops(header) if self.header == "forwarded" else list_hops(header)
        if not self._trust.hops:
            while entries and entries[0] and self._trusts(entries[0]):
                del entries[0]
        elif len(entries) > 1 or "forwarded" in self.header:  # X-Real-IP has one, whatever the hops
            del entries[: self._trust.hops - 1]
        client, behind, *_ = *entries, "", ""
        return Client(canonical(client), behind=canonical(behind))

    def _is_proxy(self, peer: str) -> bool:
        # With no proxy trusted, a log's every new address is spared a parse and a search.
        return self.trusts_any and (self._trust.hops > 0 or self._trusts(peer))

    def _trusts(self, hop: str) -> bool:
        address = canonical(hop)
        if address is None:
            return self._trust.unix and hop in _UNIX_PEERS
        return address in self._trust.networks and address != CLOUDFLARE_WORKERS


def _came_from_cloudflare(hops: list[str | None]) -> bool:
    for position, hop in enumerate(hops):
        if hop is None and position > 0:  # junk; only the peer may lack an address
            break
        if hop is not None and hop not in NOT_PUBLIC:
            return hop in CLOUDFLARE_EDGE and hop != CLOUDFLARE_WORKERS
    return False


def _trust(value: object) -> _Trust:
    entries = [str(entry).strip() for entry in items(value)]
    if len(entries) == 1 and re.fullmatch("[0-9]{1,3}", entries[0]):
        hops = int(entries[0])
        if hops > MAX_HOPS:
            raise ConfigError(f"at most {MAX_HOPS} hops are read, not {hops}")
        return _Trust(Networks([]), hops=hops, anyone=hops > 0)
    named = {"private": PRIVATE, "cloudflare": CLOUDFLARE, "unix": ()}
    prefixes: list[str] = []
    for entry in map(str.lower, entries):
        if entry in named:
            prefixes += named[entry]
        elif (prefix := canonical_prefix(entry)) and not prefix.endswith("/0"):
            prefixes.append(prefix)
        elif prefix or entry == "*":
            raise ConfigError(
                f"{entry!r} would trust every client. Give the number of hops instead"
            )
        else:
            raise ConfigError(
                f"{entry!r} is not an address, a CIDR, 'private', 'cloudflare' or 'unix'. "
                "A number of hops must stand alone"
            )
    return _Trust(Networks(prefixes), unix="unix" in map(str.lower, entries), anyone=bool(entries))


def _header(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch("[A-Za-z0-9-]+", value):
        raise ConfigError(f"expected a header name such as 'X-Real-IP', not {value!r}")
    return value.lower()
