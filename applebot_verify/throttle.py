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


class Patience:
    """The time that sync requests may spend, between them, waiting on DNS: a token bucket.

    An impostor decides how slowly its reverse zone answers, and so could otherwise idle a worker.
    """

    def __init__(self) -> None:
        self._seconds_left = WAIT_BURST
        self._updated = time.monotonic()
        forks.watch(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()

    def wait(self, inquiry: Inquiry, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        # In slices, so that many threads can wait on a fast resolver at once.
        while inquiry.pending and time.monotonic() < deadline and self._take(_WAIT_SLICE):
            started = time.monotonic()
            inquiry.wait(_WAIT_SLICE)
            self._take(min(time.monotonic() - started - _WAIT_SLICE, 0))

    def _take(self, seconds: float) -> bool:
        """Take `seconds` if they are there. A negative number gives them back."""
        with self._lock:
            now = time.monotonic()
            left = min(self._seconds_left + (now - self._updated) * WAIT_SHARE, WAIT_BURST)
            granted = left >= seconds
            self._seconds_left, self._updated = left - seconds if granted else left, now
            return granted


class ThrottledLog:
    """Logs at most `lines` in each `period` seconds, and says how many it left out."""

    def __init__(self, level: int, *, lines: int, period: float) -> None:
        self._level = level
        self._lines = lines
        self._period = period
        self._period_ends = 0.0
        self._written = self._skipped = 0

    def allows(self) -> bool:
        # No lock: a race costs at most a stray line, and a flood of refusals passes through here.
        if (now := time.monotonic()) >= self._period_ends:
            self._period_ends, self._written = now + self._period, 0
        if self._written >= self._lines:
            self._skipped += 1
            return False
        self._written += 1
        return True

    def write(self, message: str, *, exc_info: bool = False) -> None:
        skipped, self._skipped = self._skipped, 0
        note = f" ({skipped} more like this were not logged)" if skipped else ""
        log.log(self._level, "%s%s", message, note, exc_info=exc_info)
