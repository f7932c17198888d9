"""Small pieces of output that several commands share."""

from datetime import UTC, datetime

import click

from applebot_verify.evidence import DAY, HOUR, MINUTE
from applebot_verify.ranges import ListStatus
from applebot_verify.text import printable


def warn(message: str) -> None:
    click.echo(printable(message), err=True)


def list_date(status: ListStatus) -> str:
    if status.fetched_at is None or status.age is None:
        return "never fetched"
    day = datetime.fromtimestamp(status.fetched_at, UTC).date()
    for unit, length in (("days", DAY), ("hours", HOUR), ("minutes", MINUTE)):
        if status.age >= 2 * length:
            return f"fetched {day}, {status.age // length:.0f} {unit} ago"
    return f"fetched {day}, just now"
