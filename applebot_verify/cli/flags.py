"""The library's options as flags. Their values are checked where the options are."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from applebot_verify.options import VERIFIER_OPTIONS
from applebot_verify.verifier import Verifier

_Command = Callable[..., Any]


def list_flag(*names: str, metavar: str, help: str) -> Callable[[_Command], _Command]:
    """A flag that may be repeated or hold commas, and is None when it is absent."""

    def join(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str | None:
        return ",".join(values) if values else None

    return click.option(*names, multiple=True, callback=join, metavar=metavar, help=help)


json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_VERIFIER_FLAGS = (
    list_flag(
        "--crawlers",
        metavar="NAMES",
        help="all, operators, crawler names or a .toml file. Default: apple.",
    ),
    list_flag("--methods", metavar="dns,ranges", help="Proofs, in the order tried."),
    list_flag(
        "--nameservers", metavar="ADDRESS[:PORT]", help="DNS servers. Default: the system's."
    ),
    click.option("--dns-timeout", metavar="SECONDS", help="Limit for one look-up. Default: 1."),
    list_flag("--range-urls", metavar="NAME=URL", help="A mirror or a local file for a list."),
    click.option(
        "--refresh/--no-refresh", default=None, help="Fetch lists that are old. Default: on."
    ),
    click.option("--cache-dir", metavar="DIR", help="Where lists are kept. Default: user cache."),
    click.option(
        "--offline", is_flag=True, default=None, help="No network: use the stored lists only."
    ),
    click.option("--redis-url", metavar="URL", help="Share DNS answers through this Redis."),
)


def verifier_flags(command: _Command) -> _Command:
    """Add the verifier's flags, and pass the command a `verifier` made from them."""

    @wraps(command)
    def with_verifier(**arguments: Any) -> Any:
        options = {name: arguments.pop(name) for name in VERIFIER_OPTIONS}
        return command(verifier=Verifier(**options), **arguments)

    return _with_flags(with_verifier, *_VERIFIER_FLAGS)


def middleware_flags(command: _Command) -> _Command:
    """Add a flag for each middleware option that makes sense outside an application."""

    @wraps(command)
    def from_this_folder(**options: Any) -> Any:
        sys.path.append(os.getcwd())  # for module:function, as uvicorn and gunicorn allow
        return command(**options)

    return _with_flags(
        from_this_folder,
        click.option(
            "--action",
            metavar="tag|block",
            help="block refuses impostors; module:function chooses. Default: tag.",
        ),
        proxy_flags,
        list_flag("--exempt-paths", metavar="PATHS", help="Never blocked. Default: /robots.txt."),
        click.option("--on-verdict", metavar="MODULE:FUNCTION", help="Called for each claim."),
        *_VERIFIER_FLAGS,
    )


def _with_flags(command: _Command, *flags: Callable[[_Command], _Command]) -> _Command:
    for flag in reversed(flags):
        command = flag(command)
    return command


def proxy_flags(command: _Command) -> _Command:
    header = click.option(
        "--client-ip-header",
        metavar="NAME",
        help="The header in which proxies name the client. Default: X-Forwarded-For.",
    )
    trusted = list_flag(
        "--trusted-proxies",
        metavar="PROXIES",
        help="Addresses, CIDRs, private, cloudflare, unix, or a number of hops (0: no proxy).",
    )
    return trusted(header(command))
