import json
import re

from applebot_verify import Verifier
from applebot_verify.logs import annotate
from support.values import APPLE

OCTOBER = "20/Oct/2026:10:00:00 +0000"
VERIFIED, SPOOFED, UNKNOWN = "verified:applebot:ranges", "spoofed:applebot", "unknown:applebot"


def combined(client, user_agent=APPLE, *, time=OCTOBER, request="GET / HTTP/1.1", end="\n"):
    return f'{client} - - [{time}] "{request}" 200 512 "-" "{user_agent}"{end}'


def tags(lines, verifier=None, **options):
    """The tag that each line gains, in whatever form its format gives it."""
    annotated = annotate(lines, verifier or Verifier(offline=True), **options)
    return [tag_of(line) for line in annotated]


def tag_of(line):
    line = (line if isinstance(line, str) else line.decode("latin-1")).rstrip()
    if line.endswith("}"):
        return json.loads(line[line.index("{") :])["bot"]
    return re.split(r"bot=|[\s,;]", line)[-1]
