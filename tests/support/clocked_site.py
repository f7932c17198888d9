"""The Flask example, with a clock that a request can move, and the worker's process ID."""

import os
import time

import time_machine
from flask_site import app as site

traveller = time_machine.travel(time.time()).start()
shifted = 0


def app(environ, start_response):
    global shifted
    offset = int(environ.get("HTTP_X_CLOCK_OFFSET", shifted))
    traveller.shift(offset - shifted)
    shifted = offset

    def start(status, headers):
        return start_response(status, [*headers, ("X-Worker", str(os.getpid()))])

    return site(environ, start)
