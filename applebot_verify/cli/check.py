"""`check`: is this address the crawler's?"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

import click

from applebot_verify.cli.display import list_date, warn
from applebot_verify.cli.flags import verifier_flags
from applebot_verify.cli.targets import read_targets
from applebot_verify.inquiry import Inquiry
from applebot_verify.text import printable
from applebot_verify.verdict import UNCLAIMED, Status, Verdict, unusable
from applebot_verify.verifier import Verifier

_ANY_SPOOFED = 3
_NOT_ALL_VERIFIED = 4
_COLOURS = {Status.VERIFIED: "green", Status.SPOOFED: "red"}
_PRECEDENCE = (Status.VERIFIED, Status.UNKNOWN, Status.SPOOFED)


@click.command()
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@click.option("--user-agent", "-A", help="The User-Agent that the addresses sent.")
@click.option(
    "--file",
    "-f",
    type=click.File("rb"),
    help="Read addresses from a file, or - for standard input.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@verifier_flags
def check(
    addresses: tuple[str, ...],
    user_agent: str | None,
    file: BinaryIO | None,
    as_json: bool,
    verifier: Verifier,
) -> None:
    """Check addresses or host names, and show the evidence.

    Without --user-agent it asks "is this Applebot?", or with --crawlers "whose crawler is this?".

    Exits 0 when every address is verified, 3 when any is spoofed, and 4 otherwise.
    """
    targets = read_targets(addresses, file, verifier)
    problems = [target.problem for target in targets if target.problem]
    for problem in problems:
        warn(problem)
    if all(target.malformed for target in targets):
        raise click.UsageError("Give at least one address or host name.")

    ips = [address for target in targets for address in target.addresses]
    candidates = _candidates(verifier, user_agent)
    inquiries = verifier.inquire_many((crawler, ip) for ip in ips for crawler in candidates)
    statuses, told = set(), []
    for ip in ips:
        verdict, inquiry = _best(ip, [inquiries[crawler, ip] for crawler in candidates])
        statuses.add(verdict.status)
        told.append(
            json.dumps(verdict.as_dict()) if as_json else _story(verdict, inquiry, verifier)
        )
    click.echo("\n".join(told), nl=bool(told))

    if Status.SPOOFED in statuses:
        raise click.exceptions.Exit(_ANY_SPOOFED)
    if problems or statuses != {Status.VERIFIED}:
        raise click.exceptions.Exit(_NOT_ALL_VERIFIED)


def _candidates(verifier: Verifier, user_agent: str | None) -> list[str]:
    """The claimed crawler; without a User-Agent, the first enabled crawler with each proof."""
    if user_agent is not None:
        claimed = verifier.claims.crawler(user_agent)
        return [claimed] if claimed else []
    by_proof: dict[object, str] = {}
    for crawler in verifier.settings.crawlers.values():
        by_proof.setdefault((crawler.domains, *crawler.lists), crawler.name)
    return list(by_proof.values())


def _best(ip: str, inquiries: Sequence[Inquiry]) -> tuple[Verdict, Inquiry | None]:
    if not inquiries:
        return replace(UNCLAIMED, ip=ip), None

    def rank(finding: tuple[Verdict, Inquiry]) -> tuple[int, bool]:
        # Crawlers can share a domain, so one whose list agrees is the better answer.
        return _PRECEDENCE.index(finding[0].status), finding[0].prefix is None

    verdict, inquiry = min(((inquiry.verdict(), inquiry) for inquiry in inquiries), key=rank)
    if len(inquiries) > 1 and not verdict and ip not in inquiry.crawler.own_networks:
        verdict = replace(verdict, crawler=None, operator=None, purpose=None)
    return verdict, inquiry


def _story(verdict: Verdict, inquiry: Inquiry | None, verifier: Verifier) -> str:
    status = click.style(verdict.status, fg=_COLOURS.get(verdict.status, "yellow"), bold=True)
    lines = [f"{verdict.ip}  {status}"]
    if inquiry and verdict.ip and not unusable(verdict.ip):
        steps = [*_dns_steps(inquiry)]
        if verdict.crawler:
            steps += _list_steps(verdict.ip, verdict.crawler, verifier)
        lines += [f"  {label:<8} {printable(text)}" for label, text in steps]
    return "\n".join([*lines, f"  {verdict.explain()}"])


def _dns_steps(inquiry: Inquiry) -> Iterator[tuple[str, str]]:
    answer = inquiry.dns
    if answer is None:
        yield "DNS", "not asked"
        return
    nothing = "no record" if answer.answered else answer.outcome.sentence
    yield "PTR", ", ".join(answer.names) or answer.hostname or nothing
    if answer.hostname:
        yield "Forward", f"{answer.hostname} -> {', '.join(answer.addresses) or nothing}"


def _list_steps(ip: str, crawler: str, verifier: Verifier) -> Iterator[tuple[str, str]]:
    for published in verifier.lists_of(crawler):
        prefix = published.history.listing_now(ip, 0).prefix
        found = f"in {prefix}" if prefix else "no matching prefix"
        yield "List", f"{found} ({published.name} list, {list_date(published.status())})"
