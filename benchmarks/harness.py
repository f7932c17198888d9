"""What the benchmarks share: timing, tables, and the machine's description."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
COMMAND = str(BIN / "applebot-verify")

BROWSER = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/151.0.0.0 Safari/537.36"
)


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def against(ratio, target):
    """A ratio, and whether it meets its target, if it has one."""
    if target is None:
        return f"{ratio:.1f}x"
    return f"{ratio:.1f}x ({'met' if ratio >= target else 'MISSED'}: {target:g}x)"


def describe_machine():
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")


def run_timed(command, allowed=(0,), **options):
    """Seconds of wall time and peak megabytes of one whole process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in allowed:
        raise subprocess.CalledProcessError(process.returncode, command)
    return elapsed, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def best_of(repeats, command, **options):
    return min(run_timed(command, **options) for _ in range(repeats))
