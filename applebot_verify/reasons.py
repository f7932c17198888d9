"""The stable code for each way that a verdict comes about, with its sentence and its remedy."""

from enum import StrEnum

ONLY_WAY_IN = (
    'Trust "private" only if the proxy is the only way in: Docker can hide every client behind '
    "its gateway."
)


class Reason(StrEnum):
    sentence: str

    def __new__(cls, code: str, sentence: str = "") -> "Reason":
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.sentence = sentence
        return reason

    NO_CLAIM = "no-claim", "the User-Agent claims no enabled crawler"

    DNS_CONFIRMED = "dns-confirmed", "its name, {hostname}, resolves back to it"
    LISTED = "listed", "it is in {prefix}, on the operator's published list"

    NO_ADDRESS = "no-address", "the client's address is missing or malformed"
    PRIVATE_ADDRESS = "private-address", "the address is private or reserved, so not the client's"
    CLOUDFLARE_EDGE = "cloudflare-edge", "the address is Cloudflare's, not the client's"
    UNDECLARED_PROXY = "undeclared-proxy", "it came through a proxy, and none is declared"
    FORGEABLE_ADDRESS = "forgeable-address", "the client could have written its address itself"
    OPERATOR_NETWORK = "operator-network", "the address is the operator's, but no proof covers it"
    DNS_TIMEOUT = "dns-timeout", "DNS did not answer in time"
    DNS_FAILURE = "dns-failure", "the DNS look-up failed"
    DNS_NOT_AWAITED = "dns-not-awaited", "the site was too busy to wait for DNS"
    LIST_MISSING = "list-missing", "the operator's list has not been fetched yet"
    LIST_STALE = "list-stale", "our copy of the operator's list is too old to decide"
    BEFORE_HISTORY = "before-history", "the request is older than what we know of the crawler"
    NO_METHOD = "no-method", "no enabled method can check this crawler"
    INCONCLUSIVE = "inconclusive", "the real crawler is known to fail DNS in this way"
    INTERNAL_ERROR = "internal-error", "verification failed, and the error was logged"

    NO_PTR = "no-ptr", "it has no reverse DNS name"
    FOREIGN_PTR = "foreign-ptr", "its reverse DNS name is outside the crawler's domain"
    NO_FORWARD = "no-forward", "its reverse DNS name does not exist in the crawler's domain"
    FORWARD_MISMATCH = "forward-mismatch", "its reverse DNS name belongs to another address"
    NOT_LISTED = "not-listed", "it is not on the operator's published list"
