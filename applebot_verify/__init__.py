"""Tell the real Applebot, and other crawlers, from impostors."""

from applebot_verify.crawlers import Crawler, Purpose
from applebot_verify.errors import ConfigError
from applebot_verify.ranges import ListStatus
from applebot_verify.verdict import Status, Verdict
from applebot_verify.verifier import Verifier
from applebot_verify.version import __version__

__all__ = [
    "ConfigError",
    "Crawler",
    "ListStatus",
    "Purpose",
    "Status",
    "Verdict",
    "Verifier",
    "__version__",
]
