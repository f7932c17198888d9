"""Surviving a fork: the child inherits our locks but not the threads that held them."""

import os
import threading
from typing import Protocol
from weakref import WeakSet


class _Resettable(Protocol):
    def reset_after_fork(self) -> None: ...


_watched: WeakSet[_Resettable] = WeakSet()

# Background threads hold this while they import. A fork in mid-import would leave the module
# locked and half loaded in the child for good.
importing = threading.RLock()


def watch(target: _Resettable) -> None:
    """Call `target.reset_after_fork()` now, and again in every child process."""
    target.reset_after_fork()
    _watched.add(target)


def _in_child() -> None:
    importing.release()
    for target in _watched:
        target.reset_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=importing.acquire, after_in_parent=importing.release, after_in_child=_in_child
    )
