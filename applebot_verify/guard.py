"""Who may pass a guard on a single route."""

from applebot_verify.crawlers import select
from applebot_verify.errors import ConfigError
from applebot_verify.verdict import Verdict


class Guard:
    def __init__(self, crawlers: tuple[object, ...]) -> None:
        if any(map(callable, crawlers)):
            raise ConfigError("require_verified needs its brackets: write require_verified()")
        self._names = frozenset(select(crawlers or ["applebot"]))

    def admits(self, verdict: Verdict | None) -> bool:
        if verdict is None:
            raise ConfigError("require_verified() needs the applebot-verify middleware installed")
        return verdict.verified and verdict.crawler in self._names
