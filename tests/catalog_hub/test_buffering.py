"""Bodies on their way from the web server to the real application. test_web_worker.py has the clients that stall."""

import errno
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from tempfile import SpooledTemporaryFile
from wsgiref.util import FileWrapper

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.test import RequestFactory
from django.test.client import MULTIPART_CONTENT

from catalog_hub.buffering import Buffered
from tests.support.api import report

MEGABYTE = 1024 * 1024
LARGE = json.dumps(report()).encode().ljust(6 * MEGABYTE)
CHUNKED = {"HTTP_TRANSFER_ENCODING": "chunked", "CONTENT_LENGTH": ""}
framings = pytest.mark.parametrize("framing", [{}, CHUNKED], ids=["with a length", "chunked"])


@pytest.fixture
def send(api, warehouse):
    """Return the status, the reply, and how much of the body was taken from the client."""

    def send(body, path="validation-results", method="POST", after_each_piece=lambda: None, **environ):
        client, started, sent = BytesIO(body), [], []
        request = RequestFactory(headers={"Authorization": f"Bearer {api.token}"}).generic(
            method, path if path.startswith("/") else api.base + path, body, "application/json"
        )
        server = {"wsgi.input": client, "wsgi.file_wrapper": FileWrapper, "gunicorn.socket": None}
        for piece in application(request.environ | server | environ, lambda *reply: started.extend(reply)):
            sent.append(piece)
            after_each_piece()
        return int(started[0][:3]), b"".join(sent).decode(), client.tell()

    with ThreadPoolExecutor(1) as thread:
        application = Buffered(WSGIHandler(), thread, arrived=lambda _: None)
        yield send
        thread.submit(connections.close_all)


@framings
@pytest.mark.parametrize("body", [LARGE.strip(), LARGE], ids=["small", "large"])
def test_a_result_is_stored_once(api, send, framing, body):
    assert send(body, **framing)[0] == 201
    assert len(api.list("validation-results")) == 1


@framings
def test_a_large_body_is_not_taken_from_a_stranger(send, framing):
    stranger = {"HTTP_AUTHORIZATION": "", "HTTP_COOKIE": f"csrftoken={'a' * 32}", "CONTENT_TYPE": MULTIPART_CONTENT}
    for path, refusal in [("validation-results", 401), ("/admin/login/", 413)]:
        status, _, taken = send(LARGE * 2, path, **stranger, **framing)

        assert status == refusal
        assert taken < (6 * MEGABYTE if framing else 1)


def test_a_chunked_body_is_taken_only_until_it_is_over_its_limit(send):
    status, reply, taken = send(LARGE * 5, **CHUNKED)

    assert (status, "limit of 10,485,760 bytes" in reply) == (413, True)
    assert taken < 21 * MEGABYTE


def test_a_body_that_ends_early_stores_nothing(api, send):
    status, reply, _ = send(LARGE, CONTENT_LENGTH=str(len(LARGE) + 1))

    assert (status, "ended early" in reply) == (400, True)
    assert api.list("validation-results") == []


def test_a_full_disk_asks_for_the_body_again(send, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(SpooledTemporaryFile, "rollover", full)
    status, reply, _ = send(LARGE)

    assert (status, "disk is full" in reply) == (503, True)


def test_a_streamed_reply_is_sent_whole_and_holds_no_thread_while_it_is_read(api, send):
    api.record()
    meanwhile = []

    status, reply, _ = send(b"", "assets?format=csv", "GET", lambda: meanwhile.append(send(LARGE.strip())[0]))

    assert (status, "shop.public.orders" in reply, meanwhile) == (200, True, [201, 201])
