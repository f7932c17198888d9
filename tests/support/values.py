from applebot_verify.testing import APPLEBOT_USER_AGENT as APPLE

__all__ = ["APPLE"]

BROWSER = (
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/17.4 Safari/605.1.15"
)
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
GPTBOT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; GPTBot/1.2"

REAL = "17.58.101.179"  # confirmed by DNS, and on no list
REAL_NAME = "17-58-101-179.applebot.apple.com"
LISTED = "17.166.20.5"  # on the list, with no PTR
FAKE = "203.0.113.9"
PROXY = "192.0.2.10"
EDGE = "172.71.172.86"  # Cloudflare's

HOUR = 3600
DAY = 24 * HOUR


def impostors(count):
    return [f"2001:db8::1:{number:x}" for number in range(1, count + 1)]
