"""`make stress`: a million requests under faults, and a flood of impostors. For Linux."""

import asyncio
import itertools
import json
import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.processes import eventually, gunicorn, uvicorn
from support.values import APPLE, BROWSER, FAKE, LISTED, REAL

from applebot_verify import asgi, wsgi

TIME_LIMIT = 400
# Half are outside Apple's networks, where only the proofs stand between them and a 403.
NAMED = [f"{network}.{last}" for network in ("17.58.101", "198.51.100") for last in range(50)]
LISTED_ONLY = [f"17.166.20.{last}" for last in range(50)]
FORGERS = [f"203.0.113.{last}" for last in range(100)]


def next_visit(rng):
    kind = rng.choices(["browser", "real", "impostor"], [6, 2, 2])[0]
    if kind == "browser":
        return kind, f"{BROWSER} Build/{rng.randrange(10**5)}", FAKE
    if kind == "real":
        return kind, APPLE, rng.choice(NAMED + LISTED_ONLY)
    ip = f"2001:db8::{rng.randrange(2**16):x}" if rng.random() < 0.05 else rng.choice(FORGERS)
    return kind, APPLE, rng.choice([ip, f"{LISTED}, {ip}"])


async def client(port, remaining, outcomes, seed):
    rng, writer = random.Random(seed), None
    for _ in remaining:
        kind, user_agent, forwarded = next_visit(rng)
        if writer is None:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"Host: localhost\r\nUser-Agent: {user_agent}\r\nX-Forwarded-For: {forwarded}"
        writer.write(f"GET / HTTP/1.1\r\n{head}\r\n\r\n".encode())
        reply = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
        code = int(reply[9:12])
        outcomes[kind, json.loads(body)["status"] if code == 200 else code] += 1
        if b"connection: close" in reply:
            writer.close()
            writer = None
    if writer:
        writer.close()


async def misbehave(dns, lists):
    dns_states = [
        (None, 0),
        ("silent", 0),
        (None, 0),
        (None, 0.3),
        ("truncate", 0),
        ("servfail", 0),
    ]
    list_states = [(200, None), (503, None), (200, b"<html>"), (200, b"0.0.0.0/0"), (200, b"")]
    for states in zip(itertools.cycle(dns_states), itertools.cycle(list_states)):
        (dns.fault, dns.delay), (lists.status, lists.body) = states
        dns.queries.clear()
        await asyncio.sleep(2)


def census(site, workers):
    found = {}

    def ask(_):
        counts = site.get("/census").json()
        found[counts.pop("worker")] = Counter(counts)

    with ThreadPoolExecutor(4) as pool:
        eventually(lambda: [*pool.map(ask, range(4))] and len(found) == workers, timeout=60)
    return found


@pytest.mark.parametrize(
    ("server", "flags", "requests"),
    [
        (uvicorn, ["stress.sites:asgi", "--workers", "2", "--no-access-log"], 700_000),
        (gunicorn, ["stress.sites:wsgi", "-w", "2", "--threads", "8", "--preload"], 230_000),
        (gunicorn, ["stress.sites:wsgi", "-w", "3"], 70_000),
    ],
)
def test_mixed_traffic_while_dns_and_the_list_misbehave(server, flags, requests, dns, lists):
    for ip in NAMED:
        dns.add_host(ip, f"{ip.replace('.', '-')}.applebot.apple.com")
    for ip in FORGERS[:30]:
        dns.add(ip, "PTR", "17-58-101-1.applebot.apple.com")
    for ip in FORGERS[30:60]:
        dns.add_host(ip, f"{ip}.applebot.apple.com.evil.example")
    outcomes = Counter()

    async def main(port):
        faults = asyncio.create_task(misbehave(dns, lists))
        remaining = iter(range(requests))
        async with asyncio.timeout(TIME_LIMIT):
            await asyncio.gather(*(client(port, remaining, outcomes, seed) for seed in range(64)))
        faults.cancel()

    options = {"nameservers": dns.address, "range_urls": f"applebot={lists.url}"}
    workers = 3 if "3" in flags else 2
    with server(*flags, action="block", trusted_proxies="127.0.0.1", **options) as site:
        before, started = census(site, workers), time.monotonic()
        asyncio.run(main(site.port))
        seconds = time.monotonic() - started
        time.sleep(8)  # the longest queue of look-ups drains
        after, log = census(site, workers), site.log
    print(f"\n{requests:,} requests in {seconds:.0f} s, {len(lists.responses)} list fetches")
    print(*sorted(outcomes.items(), key=str), sep="\n")

    assert outcomes.total() == requests
    assert outcomes.keys() <= {
        *(("browser", "unclaimed"), ("real", "verified"), ("real", "unknown")),
        *(("impostor", 403), ("impostor", "unknown")),
    }
    assert outcomes["real", "verified"] > 0 < outcomes["impostor", 403]
    assert "Traceback" not in log
    assert after.keys() == before.keys()  # no worker died
    for worker, counts in after.items():
        assert counts["threads"] == 0
        # The census's own four connections come and go.
        assert max((counts - before[worker]).values(), default=0) <= 4


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def test_300_000_impostors_neither_fill_memory_nor_evict_the_real_crawler(verifier, dns):
    async_site = asgi.ApplebotMiddleware(lambda *_: asyncio.sleep(0), verifier=verifier)
    sync_site = wsgi.ApplebotMiddleware(lambda *_: [], verifier=verifier)

    def impostors(start, stop):
        for number in range(start, stop):
            dns.queries.clear()
            padding = "x" * 60_000 if number % 100 == 0 else ""
            yield (
                f"80.{number >> 16}.{number >> 8 & 255}.{number & 255}",
                f"{APPLE} {number}{padding}",
            )

    async def flood(visits):
        for ip, user_agent in visits:
            scope = {
                "type": "http",
                "client": (ip, 1),
                "headers": [(b"user-agent", user_agent.encode())],
            }
            await async_site(scope, None, None)

    async def main(visits):
        async with asyncio.timeout(TIME_LIMIT):
            await asyncio.gather(*(flood(visits) for _ in range(64)))

    assert verifier.verify(REAL, APPLE)
    before = resident_megabytes()
    asyncio.run(main(impostors(0, 60_000)))  # each waits for its answer, so every cache fills
    for ip, user_agent in impostors(60_000, 300_000):
        sync_site({"REMOTE_ADDR": ip, "HTTP_USER_AGENT": user_agent}, None)
    growth = resident_megabytes() - before
    print(f"\nMemory grew by {growth:.0f} MB")
    assert growth < 50
    dns.fault = "servfail"
    assert verifier.verify(REAL, APPLE).method == "dns"
    assert verifier.stats()["dns"]["outcomes"]["dns-confirmed"] == 1
