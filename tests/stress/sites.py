"""The example sites with a clock that runs 600 times too fast, and a page that counts leaks."""

import asyncio
import json
import os
import threading
import time

import fastapi_site
import flask_site
import time_machine

traveller = time_machine.travel(time.time()).start()
last_tick = time.monotonic()


def hurry():
    global last_tick
    if (elapsed := time.monotonic() - last_tick) > 0.1:
        last_tick += elapsed
        traveller.shift(elapsed * 600)


def census(tasks=0):
    ours = sum(
        t.name.startswith("applebot") or isinstance(t, threading.Timer)
        for t in threading.enumerate()
    )
    files = len(os.listdir("/proc/self/fd"))
    return json.dumps({"worker": os.getpid(), "threads": ours, "files": files, "tasks": tasks})


def wsgi(environ, start_response):
    hurry()
    if environ["PATH_INFO"] != "/census":
        return flask_site.app(environ, start_response)
    start_response("200 OK", [])
    return [census().encode()]


async def asgi(scope, receive, send):
    hurry()
    if scope.get("path") != "/census":
        return await fastapi_site.app(scope, receive, send)
    await send({"type": "http.response.start", "status": 200})
    return await send(
        {"type": "http.response.body", "body": census(len(asyncio.all_tasks())).encode()}
    )
