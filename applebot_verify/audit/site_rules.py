"""What robots.txt decides: crawling, and training."""

from collections.abc import Iterator

from applebot_verify.audit.answers import Answer, strictest
from applebot_verify.audit.robots import MAX_BYTES, Group, RobotsTxt

_OPT_OUT = "Add the group 'User-agent: Applebot-Extended' with 'Disallow: /'."


def applebots_group(robots: RobotsTxt) -> Group | None:
    return robots.group("Applebot", "Googlebot", "*")


def may_crawl(robots: RobotsTxt, status: int, target: str) -> Answer:
    if status >= 500:
        because = (
            f"Assumed: robots.txt answers HTTP {status}, which by RFC 9309 forbids everything."
        )
        return Answer("no", because, "Make robots.txt answer 200 or 404.", assumed=True)
    group = applebots_group(robots)
    under = _under(group)
    forbid = f"Add 'Disallow: {target}$' {under}."
    if status >= 300:
        because = f"Assumed: robots.txt answers HTTP {status}, which by RFC 9309 allows everything."
        return Answer("yes", because, forbid, assumed=True)
    if group and group.forbids(target):
        return Answer("no", f"{_verdict_of(group, target)}.", f"Add 'Allow: {target}$' {under}.")

    # Apple's own example has it obey a * rule that RFC 9309 would set aside.
    everyone = robots.group("*")
    if group and group.agent == "Applebot" and everyone and (ban := everyone.forbids(target)):
        own = group.rule_for(target)
        if ban.pattern.rstrip("*") not in ("", "/") and len(own.pattern if own else "") < len(
            ban.pattern
        ):
            return Answer(
                "uncertain",
                f"By RFC 9309 yes, since {_verdict_of(group, target)}. By the example on Apple's "
                f"page no, since {_verdict_of(everyone, target)}.",
                f"Add 'Disallow: {ban.pattern}' or 'Allow: {ban.pattern}' {under}.",
            )
    return Answer("yes", f"{_verdict_of(group, target)}.", forbid)


def may_train(robots: RobotsTxt, target: str, crawl: Answer) -> Answer:
    uncrawled = Answer(
        crawl.answer,
        f"What is not crawled is not trained on. {crawl.because}",
        crawl.change if crawl.answer == "no" else _OPT_OUT,
        crawl.assumed,
    )
    if crawl.assumed:
        return uncrawled if crawl.answer == "no" else Answer("yes", crawl.because, _OPT_OUT, True)
    if group := robots.group("Applebot-Extended"):
        where = f"{target}$' {_under(group)}."
        because = f"{_verdict_of(group, target)}."
        if group.forbids(target):
            return Answer("no", because, f"Add 'Allow: {where}")
        return strictest(Answer("yes", because, f"Add 'Disallow: {where}"), uncrawled)

    everyone = robots.group("*")
    if crawl.answer != "no" and everyone and everyone.forbids(target):
        return Answer(
            "uncertain",
            "Applebot-Extended is not named, and the groups that it might follow differ: "
            f"{_verdict_of(applebots_group(robots), target)}, but {_verdict_of(everyone, target)}.",
            f"{_OPT_OUT[:-1]}, or with 'Allow: /'.",
        )
    return strictest(
        Answer("yes", "robots.txt does not name Applebot-Extended.", _OPT_OUT), uncrawled
    )


def robots_warnings(robots: RobotsTxt, status: int) -> Iterator[str]:
    if status in (401, 403, 429):
        yield f"The site refused us robots.txt (HTTP {status}). Applebot may be given a real one."
    if robots.truncated:
        yield f"robots.txt is over {MAX_BYTES // 1024} KiB. The rest of it was ignored."
    if robots.is_foreign:
        yield "robots.txt is a web page or UTF-16, not UTF-8 text. Crawlers may find no rules."
    group = applebots_group(robots)
    if group and group.agent == "Googlebot":
        yield f"Applebot is not named, so it inherits Googlebot's rules (line {group.line})."
    if group and group.crawl_delay_line:
        yield f"Applebot ignores Crawl-delay (robots.txt line {group.crawl_delay_line})."
    if itms := robots.group("iTMS"):
        yield f"robots.txt names iTMS (line {itms.line}), but iTMS ignores robots.txt."


def _verdict_of(group: Group | None, target: str) -> str:
    if group is None:
        return "robots.txt has no group that applies to Applebot"
    if rule := group.rule_for(target):
        return f"{rule} {'allows' if rule.allows else 'forbids'} it for {group.agent}"
    return f"robots.txt has no rule against it for {group.agent} (line {group.line})"


def _under(group: Group | None) -> str:
    # A new group for Applebot would silently release it from the one that it follows now.
    if group is None:
        return "to robots.txt under 'User-agent: Applebot'"
    return f"under 'User-agent: {group.agent}' (robots.txt line {group.line})"
