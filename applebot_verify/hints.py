"""Log lines that tell the site's owner when the proxy settings look wrong."""

import logging
import time

from applebot_verify.evidence import DAY
from applebot_verify.proxies import Client
from applebot_verify.reasons import ONLY_WAY_IN, Reason
from applebot_verify.verdict import Status, Verdict
from applebot_verify.verifier import Verifier

log = logging.getLogger("applebot_verify")

_UNVERIFIABLE = "Crawler requests cannot be verified: "
_HINTS: dict[str, str] = {
    Reason.UNDECLARED_PROXY: (
        "they carry a forwarding header. Set trusted_proxies to your proxies' addresses, "
        f'"private", "cloudflare" or a number of hops, or to [] if there is no proxy. {ONLY_WAY_IN}'
    ),
    Reason.PRIVATE_ADDRESS: (
        "they come from the private address {ip}. If that is a proxy, add it to trusted_proxies "
        f"and have it send client_ip_header. {ONLY_WAY_IN}"
    ),
    Reason.CLOUDFLARE_EDGE: '{ip} is a Cloudflare edge. Add "cloudflare" to trusted_proxies.',
    Reason.NO_ADDRESS: (
        "they have no client address. Have the proxy send client_ip_header, and behind a Unix "
        'socket add "unix" to trusted_proxies.'
    ),
    Reason.FORGEABLE_ADDRESS: (
        "their address comes from a header that no trusted proxy vouches for. Unless this was an "
        "impostor, check trusted_proxies and client_ip_header."
    ),
}


class Hints:
    """Gives each hint at most once a day."""

    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier
        self._quiet_until: dict[str, float] = {}

    def consider(self, verdict: Verdict, client: Client) -> None:
        if hint := _HINTS.get(verdict.reason):
            if self._due(verdict.reason):
                log.warning("%s%s", _UNVERIFIABLE, hint.format(ip=verdict.ip))
        else:
            self.consider_missing_proxy(verdict, client)

    def consider_missing_proxy(self, verdict: Verdict, client: Client) -> None:
        if client.behind and verdict.status is Status.SPOOFED:
            lists = self._verifier.lists_of(verdict.crawler or "")
            listed = (each.history.listing_now(client.behind, 0).prefix for each in lists)
            if any(listed) and self._due("missing proxy"):
                log.warning(
                    "%s says that it forwards for %s, which is on %s's list. If it is your load "
                    "balancer or CDN, it is missing from trusted_proxies; if not, it is lying.",
                    *(verdict.ip, client.behind, verdict.crawler),
                )

    def _due(self, kind: str) -> bool:
        due = time.time() >= self._quiet_until.get(kind, 0)
        if due:
            self._quiet_until[kind] = time.time() + DAY
        return due
