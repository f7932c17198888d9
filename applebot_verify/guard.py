"""Who may pass a guard on a single route."""

from applebot_verify.caching import GUARDED, REFUSED
from applebot_verify.crawlers import CATALOGUE, Crawler
from applebot_verify.errors import ConfigError, closest
from applebot_verify.options import items
from applebot_verify.verdict import Verdict

_BUILT_IN = {"all", *(name for crawler in CATALOGUE for name in (crawler.name, crawler.operator))}


class Guard:
    def __init__(self, crawlers: tuple[object, ...]) -> None:
        self._names = {_name(item) for each in crawlers or ["applebot"] for item in items(each)}

    def policy(self, verdict: Verdict | None) -> str:
        """The response's Cache-Control: `GUARDED` admits the request, and `REFUSED` does not."""
        if verdict is None:
            raise ConfigError("require_verified() needs the applebot-verify middleware installed")
        named = not self._names.isdisjoint(("all", verdict.crawler, verdict.operator))
        return GUARDED if verdict.verified and named else REFUSED


def _name(crawler: object) -> str:
    if isinstance(crawler, Crawler):
        return crawler.name
    if not isinstance(crawler, str):
        raise ConfigError("require_verified takes names, and needs brackets: require_verified()")
    # Any other name may be one of the user's own crawlers, which only the verifier knows.
    name = crawler.lower()
    if name not in _BUILT_IN and (guess := closest(name, _BUILT_IN, 0.85)):
        raise ConfigError(
            f"unknown crawler {crawler!r}. Did you mean {guess!r}? If not, pass its Crawler object"
        )
    return name
