"""`ranges`: the operators' published lists."""

import json
import logging
from dataclasses import asdict

import click

from applebot_verify.cli.display import list_date, warn
from applebot_verify.cli.flags import json_flag, verifier_flags
from applebot_verify.cli.writing import open_output, output_flag
from applebot_verify.crawlers import Crawler
from applebot_verify.evidence import Listing
from applebot_verify.ranges import ListStatus, PublishedList
from applebot_verify.text import printable
from applebot_verify.verdict import listed_prefix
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


@ranges.command()
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["plain", "json", "nginx"]),
    default="plain",
    help="One prefix a line (the default), Apple's JSON shape, or an nginx geo block.",
)
@output_flag
@verifier_flags
def export(output_format: str, output: str | None, verifier: Verifier) -> None:
    """Write the current prefixes, merged, for a firewall or a proxy.

    If any enabled list is missing or too old to confirm, nothing is written and it exits 1.
    """
    from applebot_verify.ranges import export as formats

    prefixes: set[str] = set()
    for crawler in verifier.settings.crawlers.values():
        for name in crawler.lists:
            prefixes |= _usable_prefixes(verifier.lists[name], crawler)
    if not prefixes:
        raise click.ClickException("Nothing was written: no enabled crawler has a list.")
    with open_output(output) as out:
        out.write(formats.export(prefixes, output_format).encode())


def _usable_prefixes(published: PublishedList, crawler: Crawler) -> set[str]:
    published.keep_fresh(missed=False, wait=True)
    current, status = published.history.current, published.status()
    usable = {
        prefix
        for prefix in (current.prefixes if current else ())
        if listed_prefix(crawler, prefix.partition("/")[0], [Listing(prefix, status.age)])
    }
    if not usable:
        raise click.ClickException(
            f"Nothing was written: the {status.name} list was {list_date(status)}. "
            "Run applebot-verify ranges refresh."
        )
    return usable


def _print(status: ListStatus, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(asdict(status)))
        return
    click.secho(status.name, bold=True)
    click.echo(f"  Source      {printable(status.source)}")
    click.echo(f"  Age         {list_date(status)}")
    click.echo(f"  Prefixes    {status.prefixes}")
    click.echo(f"  Last error  {printable(status.error or 'none')}")
