"""The built-in crawlers, as their operators documented them in autumn 2026."""

from functools import partial

from applebot_verify.crawlers.entry import Crawler, Purpose

_apple = partial(
    Crawler,
    operator="apple",
    domains=["applebot.apple.com"],
    lists={"applebot": "https://search.developer.apple.com/applebot.json"},
    networks=["17.0.0.0/8", "2403:300::/32", "2620:149::/32", "2a01:b740::/32"],
    documentation="https://support.apple.com/en-us/119829",
)

_GOOGLE_LISTS = "https://developers.google.com/static/crawling/ipranges/"
_google = partial(
    Crawler,
    operator="google",
    documentation=(
        "https://developers.google.com/crawling/docs/crawlers-fetchers/verify-google-requests"
    ),
)
_google_common = partial(
    _google,
    domains=["googlebot.com"],
    lists={"google-common": _GOOGLE_LISTS + "common-crawlers.json"},
)
_google_special = partial(
    _google,
    domains=["rate-limited-proxy-*.google.com", "googlebot.com"],
    lists={"google-special": _GOOGLE_LISTS + "special-crawlers.json"},
)
# Not user-triggered-fetchers.json, nor googleusercontent.com: anyone can run code from there.
_google_fetcher = partial(
    _google,
    purpose=Purpose.USER_FETCH,
    domains=["google-proxy-*.google.com"],
    lists={"google-fetchers": _GOOGLE_LISTS + "user-triggered-fetchers-google.json"},
)
_microsoft = partial(
    Crawler,
    operator="microsoft",
    domains=["search.msn.com"],
    lists={"bingbot": "https://www.bing.com/toolbox/bingbot.json"},
    documentation="https://www.bing.com/webmasters/help/how-to-verify-bingbot-3905dc26",
)
_openai = partial(
    Crawler, operator="openai", documentation="https://developers.openai.com/api/docs/bots"
)
_anthropic = partial(
    Crawler,
    operator="anthropic",
    lists={"anthropic": "https://claude.com/crawling/bots.json"},
    documentation="https://support.claude.com/en/articles/8896518",
)
_perplexity = partial(
    Crawler,
    operator="perplexity",
    documentation="https://docs.perplexity.ai/docs/resources/perplexity-crawlers",
)
_duckduckgo = partial(
    Crawler,
    operator="duckduckgo",
    lists={"duckduckbot": "https://duckduckgo.com/duckduckbot.json"},
    documentation="https://duckduckgo.com/duckduckgo-help-pages/results/duckduckbot",
)
_mistral = partial(Crawler, operator="mistral", documentation="https://docs.mistral.ai/robots")
_ahrefs = partial(
    Crawler,
    operator="ahrefs",
    purpose=Purpose.SEO,
    domains=["ahrefs.com", "ahrefs.net"],
    lists={"ahrefs": "https://api.ahrefs.com/v3/public/crawler-ip-ranges"},
    documentation="https://ahrefs.com/robot",
)

CATALOGUE = (
    # Applebot-Extended, Googlebot-News and Google-Extended belong in robots.txt. Only impostors
    # send them, so they count as claims.
    _apple(name="applebot", purpose=Purpose.SEARCH, user_agents=["Applebot", "Applebot-Extended"]),
    _apple(name="itms", purpose=Purpose.PODCASTS, user_agents=["iTMS"], whole_header=True),
    _google_common(
        name="googlebot",
        purpose=Purpose.SEARCH,
        user_agents=[
            *("Googlebot", "Googlebot-Image", "Googlebot-Video", "Googlebot-Mobile"),
            *("Googlebot-News", "Google-Extended"),
        ],
    ),
    _google_common(name="storebot-google", purpose=Purpose.SEARCH, user_agents=["Storebot-Google"]),
    _google_common(
        name="google-inspectiontool",
        purpose=Purpose.USER_FETCH,
        user_agents=["Google-InspectionTool"],
    ),
    _google_common(
        name="googleother",
        purpose=Purpose.OTHER,
        user_agents=["GoogleOther", "GoogleOther-Image", "GoogleOther-Video"],
    ),
    _google_common(
        name="google-cloudvertexbot",
        purpose=Purpose.USER_FETCH,
        user_agents=["Google-CloudVertexBot"],
    ),
    _google_special(
        name="adsbot-google",
        purpose=Purpose.ADS,
        user_agents=["AdsBot-Google", "AdsBot-Google-Mobile", "AdsBot-Google-Mobile-Apps"],
    ),
    _google_special(
        name="mediapartners-google", purpose=Purpose.ADS, user_agents=["Mediapartners-Google"]
    ),
    _google_special(name="apis-google", purpose=Purpose.OTHER, user_agents=["APIs-Google"]),
    _google_special(name="google-safety", purpose=Purpose.OTHER, user_agents=["Google-Safety"]),
    _google_fetcher(name="feedfetcher-google", user_agents=["FeedFetcher-Google"]),
    _google_fetcher(name="google-read-aloud", user_agents=["Google-Read-Aloud"]),
    _google_fetcher(name="google-site-verification", user_agents=["Google-Site-Verification"]),
    _microsoft(name="bingbot", purpose=Purpose.SEARCH, user_agents=["bingbot"]),
    _microsoft(name="adidxbot", purpose=Purpose.ADS, user_agents=["adidxbot"]),
    _microsoft(name="bingpreview", purpose=Purpose.SEARCH, user_agents=["BingPreview"]),
    _openai(
        name="gptbot",
        purpose=Purpose.AI_TRAINING,
        user_agents=["GPTBot"],
        lists={"gptbot": "https://openai.com/gptbot.json"},
    ),
    _openai(
        name="oai-searchbot",
        purpose=Purpose.SEARCH,
        user_agents=["OAI-SearchBot"],
        lists={"oai-searchbot": "https://openai.com/searchbot.json"},
    ),
    _openai(
        name="chatgpt-user",
        purpose=Purpose.USER_FETCH,
        user_agents=["ChatGPT-User"],
        lists={"chatgpt-user": "https://openai.com/chatgpt-user.json"},
    ),
    _anthropic(name="claudebot", purpose=Purpose.AI_TRAINING, user_agents=["ClaudeBot"]),
    _anthropic(
        name="claude-user",
        purpose=Purpose.USER_FETCH,
        user_agents=["Claude-User"],
        unless=["claude-code/"],  # genuine, but sent from a person's own computer
    ),
    _anthropic(name="claude-searchbot", purpose=Purpose.SEARCH, user_agents=["Claude-SearchBot"]),
    _perplexity(
        name="perplexitybot",
        purpose=Purpose.SEARCH,
        user_agents=["PerplexityBot"],
        lists={"perplexitybot": "https://www.perplexity.ai/perplexitybot.json"},
    ),
    _perplexity(
        name="perplexity-user",
        purpose=Purpose.USER_FETCH,
        user_agents=["Perplexity-User"],
        lists={"perplexity-user": "https://www.perplexity.ai/perplexity-user.json"},
    ),
    _duckduckgo(
        name="duckduckbot", purpose=Purpose.SEARCH, user_agents=["DuckDuckBot", "DuckDuckBot-Https"]
    ),
    _duckduckgo(name="duckassistbot", purpose=Purpose.USER_FETCH, user_agents=["DuckAssistBot"]),
    _mistral(
        name="mistralai-user",
        purpose=Purpose.USER_FETCH,
        user_agents=["MistralAI-User"],
        lists={"mistralai-user": "https://mistral.ai/mistralai-user-ips.json"},
    ),
    _mistral(
        name="mistralai-index",
        purpose=Purpose.SEARCH,
        user_agents=["MistralAI-Index"],
        lists={"mistralai-index": "https://mistral.ai/mistralai-index-ips.json"},
    ),
    Crawler(
        name="ccbot",
        operator="commoncrawl",
        purpose=Purpose.AI_TRAINING,  # an open archive, and a common source of training data
        user_agents=["CCBot"],
        domains=["crawl.commoncrawl.org"],
        ipv6_dns=False,
        lists={"ccbot": "https://index.commoncrawl.org/ccbot.json"},
        documentation="https://commoncrawl.org/ccbot",
    ),
    _ahrefs(name="ahrefsbot", user_agents=["AhrefsBot"]),
    _ahrefs(name="ahrefssiteaudit", user_agents=["AhrefsSiteAudit"]),
    Crawler(
        name="yandexbot",
        operator="yandex",
        purpose=Purpose.SEARCH,
        # Named one by one, because people's browsers send YandexSearch and YaBrowser.
        user_agents=[
            *("YandexBot", "YandexImages", "YandexMobileBot", "YandexAccessibilityBot"),
            *("YandexAdditional", "YandexAdditionalBot", "YandexAdNet", "YandexBlogs"),
            *("YandexCalendar", "YandexComBot", "YandexDirect", "YandexDirectDyn"),
            *("YandexFavicons", "YandexImageResizer", "YandexMarket", "YandexMedia"),
            *("YandexMetrika", "YandexMobileScreenShotBot", "YandexNews", "YandexOntoDB"),
            *("YandexOntoDBAPI", "YandexPagechecker", "YandexPartner", "YandexRCA"),
            *("YandexRenderResourcesBot", "YandexScreenshotBot", "YandexSearchShop"),
            *("YandexSitelinks", "YandexSpravBot", "YandexTracker", "YandexUserproxy"),
            *("YandexVerticals", "YandexVertis", "YandexVideo", "YandexVideoParser"),
            "YandexWebmaster",
        ],
        domains=["yandex.ru", "yandex.net", "yandex.com"],
        documentation="https://yandex.com/support/webmaster/en/robot-workings/check-yandex-robots",
    ),
    Crawler(
        name="baiduspider",
        operator="baidu",
        purpose=Purpose.SEARCH,
        user_agents=[
            *("Baiduspider", "Baiduspider-image", "Baiduspider-video", "Baiduspider-news"),
            "Baiduspider-render",
        ],
        domains=["baidu.com", "baidu.jp"],
        inconclusive=["no-forward"],  # seen from an address that was probably Baidu's
        documentation="https://www.baidu.com/search/spider.html",
    ),
)
