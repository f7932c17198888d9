"""`ranges`: the operators' published lists."""

import json
import logging
from dataclasses import asdict

import click

from applebot_verify.cli.display import list_date, warn
from applebot_verify.cli.flags import json_flag, verifier_flags
from applebot_verify.ranges import ListStatus
from applebot_verify.text import printable
from applebot_verify.verifier import Verifier


@click.group()
def ranges() -> None:
    """Show, refresh or export the published address lists."""


@ranges.command()
@json_flag
@verifier_flags
def show(as_json: bool, verifier: Verifier) -> None:
    """Show each list's source, age, size and last error. Fetches nothing."""
    for published in verifier.lists.values():
        _print(published.status(), as_json)


@ranges.command()
@json_flag
@verifier_flags
def refresh(as_json: bool, verifier: Verifier) -> None:
    """Fetch each list now. Exits 1 if any fetch fails; the old list then stays."""
    logging.getLogger("applebot_verify.refresh").disabled = True  # failures are reported below
    statuses = verifier.refresh().values()
    for status in statuses:
        if status.ok or as_json:
            _print(status, as_json)
        if not status.ok:
            kept = f"keeping the list {list_date(status)}" if status.prefixes else "it has no list"
            warn(f"Could not refresh {status.name} from {status.source}: {status.error}; {kept}.")
    if not all(statuses):
        raise click.exceptions.Exit(1)


def _print(status: ListStatus, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(asdict(status)))
        return
    click.secho(status.name, bold=True)
    click.echo(f"  Source      {printable(status.source)}")
    click.echo(f"  Age         {list_date(status)}")
    click.echo(f"  Prefixes    {status.prefixes}")
    click.echo(f"  Last error  {printable(status.error or 'none')}")
