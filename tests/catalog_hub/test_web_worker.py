"""The real web server, with the hub's options, around an application that only echoes."""

import socket
import subprocess
from contextlib import ExitStack

import pytest
import requests

from catalog_hub.local import roles
from tests.support.processes import clean_environment, eventually, free_port

ECHO = """
from django.conf import settings
settings.configure(CATALOG_HUB_STALL_SECONDS={seconds})
LONG = bytes(20_000_000)

def application(environ, start_response):
    body = {{"/refuse": b"no", "/long": LONG}}.get(environ["PATH_INFO"]) or environ["wsgi.input"].read()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
"""
POST = b"POST / HTTP/1.1\r\nHost: h\r\n"
IN_HEADERS, IN_BODY = POST, POST + b"Content-Length: 9\r\n\r\nhalf"
STALLS = [
    b"",
    IN_HEADERS,
    POST + b"Content-Length: 9000000\r\n\r\nhalf",
    POST + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
    POST + b"Transfer-Encoding: chunked\r\n\r\n900000\r\n" + bytes(3_000_000),
    POST + b"Content-Length: 9\r\nExpect: 100-continue\r\n\r\n",
    b"GET /long HTTP/1.1\r\nHost: h\r\n\r\n",  # This client never reads its reply.
    IN_BODY,
]


@pytest.fixture
def port(request, settings, tmp_path):
    (tmp_path / "echo.py").write_text(ECHO.format(seconds=request.param))
    settings.CATALOG_HUB_WEB_PROCESSES, port = 1, free_port()
    command = ["echo" if part == "catalog_hub.wsgi" else part for part in roles.web("127.0.0.1", port).command]
    with subprocess.Popen([*command, f"--pythonpath={tmp_path}"], env=clean_environment()) as server:
        try:
            eventually(lambda: is_listening(port))
            yield port
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stalled(port, start):
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    connection.sendall(start)
    return connection


@pytest.mark.parametrize("port", [600], indirect=True)
def test_stalled_clients_hold_up_nobody_and_a_refused_one_hears_why(port):
    with ExitStack() as held, requests.Session() as session:
        session.trust_env = False
        connections = [held.enter_context(stalled(port, start)) for start in STALLS * 10]

        for body in (b"small", b"large" * 1_000_000):
            assert session.post(f"http://127.0.0.1:{port}/", body, timeout=30).content == body
            assert session.post(f"http://127.0.0.1:{port}/", iter([body, b"!"]), timeout=30).content == body + b"!"
        connections[-1].sendall(b" more")
        assert connections[-1].recv(15) == b"HTTP/1.1 200 OK"

        unread = b"POST /refuse HTTP/1.1\r\nHost: h\r\nContent-Length: 20000000\r\n\r\n" + bytes(20_000_000)
        assert held.enter_context(stalled(port, unread)).recv(15) == b"HTTP/1.1 200 OK"


@pytest.mark.parametrize("port", [0], indirect=True)
def test_a_request_that_never_arrives_is_ended(port):
    with stalled(port, IN_HEADERS) as in_headers, stalled(port, IN_BODY) as in_body:
        assert in_headers.recv(1) == in_body.recv(1) == b""
