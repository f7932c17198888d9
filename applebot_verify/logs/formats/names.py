"""Which named field is which, in JSON, CSV, W3C and user-described logs."""

import re
from collections.abc import Iterable

from applebot_verify.logs.formats.base import Hints, Unsuitable

# In order of preference, in lower case without punctuation. No forwarding header is a client.
_NAMES = {
    "client": (
        "remoteaddr remoteip remoteaddress cip clientip clientaddr clientaddress clientipaddress "
        "sourceip srcip ipaddress ipaddr ip remotehost clienthost client"
    ),
    "user_agent": (
        "httpuseragent useragent csuseragent clientrequestuseragent requestuseragent "
        "useragentoriginal useragentstring agent ua"
    ),
    "time": (
        "timeiso8601 timelocal timestamp edgestarttimestamp datetime time ts msec timegenerated "
        "eventtime date"
    ),
    "date": "date",
    "request": (
        "requesturi csuristem clientrequesturi requesturl requestpath request urloriginal url uri "
        "urlpath path requestline"
    ),
    "query": "csuriquery",
    "status": (
        "status statuscode scstatus edgeresponsestatus httpstatus httpstatuscode responsestatus "
        "responsecode"
    ),
    "size": "bodybytessent bytessent scbytes edgeresponsebytes responsesize bytes size",
}


def plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def match_names(names: Iterable[str], hints: Hints) -> dict[str, str]:
    """The name that holds each field that we want. A nested name is known by its last parts."""
    names = list(names)
    known: dict[str, str] = {}
    for depth in (0, 2, 1):
        for name in names:
            known.setdefault(plain("".join(name.split(".")[-depth:])), name)

    header = plain(hints.header)
    wanted = {field: aliases.split() for field, aliases in _NAMES.items()}
    wanted["forwarded"] = [prefix + header for prefix in ("", "http", "request", "cs")]
    if header == "xforwardedfor":
        wanted["forwarded"] += ["forwardedfor", "xff"]
    for field, choice in (("client", hints.ip_field), ("user_agent", hints.user_agent_field)):
        if choice:
            known[plain(choice)] = choice if choice in names else known.get(plain(choice), "")
            wanted[field] = [plain(choice)]

    found = {
        field: next((known[alias] for alias in aliases if alias in known), "")
        for field, aliases in wanted.items()
    }
    return {field: name for field, name in found.items() if name}


def require_essentials(found: dict[str, str], names: Iterable[str], hints: Hints) -> None:
    for field, what, flag, choice in (
        ("user_agent", "User-Agent", "--user-agent-field", hints.user_agent_field),
        ("client", "client address", "--ip-field", hints.ip_field),
    ):
        if field not in found:
            lack = f"no field called {choice!r}" if choice else f"no {what} field"
            raise Unsuitable(
                f"it has {lack}. Add the {what} to the log, or name its field with {flag}. "
                f"Its fields are: {', '.join(names)[:400]}"
            )
