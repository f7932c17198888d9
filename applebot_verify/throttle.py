"""Limits on what clients can make us spend: a worker's time, and lines in a log."""

import logging
import threading
import time

from applebot_verify import forks
from applebot_verify.inquiry import Inquiry

log = logging.getLogger("applebot_verify")

WAIT_BURST = 3.0
WAIT_SHARE = 0.1
_WAIT_SLICE = 0.05


class TokenBucket:
    def __init__(self, capacity: float, per_second: float) -> None:
        self._capacity = self._level = capacity
        self._per_second = per_second
        self._updated = time.monotonic()
        forks.watch(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()

    def take(self, amount: float) -> bool:
        """Take `amount` if it is there. A negative amount gives back."""
        with self._lock:
            now = time.monotonic()
            level = min(self._level + (now - self._updated) * self._per_second, self._capacity)
            granted = level >= amount
            self._level, self._updated = level - amount if granted else level, now
            return granted


class Patience:
    """The time that sync requests may spend, between them, waiting on DNS.

    An impostor decides how slowly its reverse zone answers, and so could otherwise idle a worker.
    """

    def __init__(self) -> None:
        self._budget = TokenBucket(WAIT_BURST, WAIT_SHARE)

    def wait(self, inquiry: Inquiry, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        # In slices, so that many threads can wait on a fast resolver at once.
        while inquiry.pending and time.monotonic() < deadline and self._budget.take(_WAIT_SLICE):
            started = time.monotonic()
            inquiry.wait(_WAIT_SLICE)
            self._budget.take(min(time.monotonic() - started - _WAIT_SLICE, 0))


class ThrottledLog:
    """Logs at most `lines` in each `period` seconds, and says how many it left out."""

    def __init__(self, level: int, *, lines: int, period: float) -> None:
        self._level = level
        self._allowance = TokenBucket(lines, lines / period)
        self._skipped = 0

    def allows(self) -> bool:
        allowed = self._allowance.take(1)
        self._skipped += not allowed
        return allowed

    def write(self, message: str, *, exc_info: bool = False) -> None:
        skipped, self._skipped = self._skipped, 0
        note = f" ({skipped} more like this were not logged)" if skipped else ""
        log.log(self._level, "%s%s", message, note, exc_info=exc_info)
