"""Requests that reach the simulated GitHub by a call. Through a socket, a timeline takes twice as long."""

from email.message import Message
from json import dumps
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import httpx

from t3poll.simulator.server import Request
from t3poll.support.web import NoAnswer, Reply, Web


def shortcut_to(github):
    """A patch, to enter. It keeps no deadline or size limit, so tests of those go without it."""
    over_http = Web.fetch

    def fetch(web, method, url, **options):
        if not url.startswith(f"{github.url}/"):
            return over_http(web, method, url, **options)
        target, headers, body = urlsplit(url), Message(), options.get("json")
        for name, value in options["headers"].items():
            headers[name] = value
        request = Request(
            method=method,
            path=target.path,
            query=dict(parse_qsl(target.query)),
            headers=headers,
            body=b"" if body is None else dumps(body).encode(),
            connection=None,
        )
        if (response := github.handle(request)) is None:
            raise NoAnswer(f"No answer from {target.netloc}: it closed the connection.")
        return Reply(status=response.status, headers=httpx.Headers(response.headers), body=response.body)

    return mock.patch.object(Web, "fetch", fetch)
