"""The service, with two loopback clients renamed: a test cannot connect from a public address."""

import sys

import uvicorn

from applebot_verify.serve import create_app
from support.values import FAKE, REAL

service = create_app()


def public(value):
    return value.replace(b"127.0.0.2", REAL.encode()).replace(b"127.0.0.3", FAKE.encode())


async def app(scope, receive, send):
    scope["headers"] = [(name, public(value)) for name, value in scope.get("headers", ())]
    await service(scope, receive, send)


uvicorn.run(app, port=int(sys.argv[1]), proxy_headers=False, ws="none")
