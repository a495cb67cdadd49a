"""Does the waiting for a client, so that Django's few threads never wait for a body or for a reply to be read.

A body up to a form's size is received first. A larger one is received only when Django tries to read it, since by then
Django has checked who sends it and how large it may be. Django then starts the request over.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing, suppress
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import Any, NoReturn
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpResponseBase, StreamingHttpResponse
from gunicorn.http.errors import NoMoreData, ParseException

from tenants import outages

PIECE_BYTES = 64 * 1024


class BodyWanted(BaseException):
    """Django has tried to read a body that has not all arrived. It is no Exception, so that Django lets it through."""


class NotReceived(Exception):
    """A body could not be received or stored. The cause says why."""


class Withheld:
    """Stands in for a body that has not all arrived."""

    def read(self, *_: object) -> NoReturn:
        raise BodyWanted

    readline = read


class Body:
    """Receives a request's body into memory, or into a temporary file if it is larger than a form."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        self._environ = environ
        self._is_chunked = "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower()
        self._announced = int(environ.get("CONTENT_LENGTH") or 0)
        self._file = SpooledTemporaryFile(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115 (See `close`.)
        self._is_whole = False

    def receive_if_small(self) -> None:
        if self._announced <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            self._receive(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)

    def receive_more(self) -> None:
        """Receive the rest. Of a chunked body, receive as much again, so that Django can apply its limit once more."""
        self._receive(2 * self._file.tell() if self._is_chunked else self._announced)

    def environ(self) -> WSGIEnvironment:
        """Return the request for Django, which takes a body with no length for an empty one."""
        length = {"CONTENT_LENGTH": str(self._file.tell())} if self._is_chunked else {}
        if self._is_whole:
            self._file.seek(0)
        return self._environ | length | {"wsgi.input": self._file if self._is_whole else Withheld()}

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, the file tries once more to write what it could not.
            self._file.close()

    def _receive(self, size: int) -> None:
        """Receive until the body ends, or more than `size` bytes of it are here."""
        try:
            while not self._is_whole and self._file.tell() <= size:
                self._is_whole = not self._file.write(self._environ["wsgi.input"].read(PIECE_BYTES))
            self._file.flush()
            if self._file.tell() < self._announced:
                raise NoMoreData
        except (OSError, ParseException) as error:
            raise NotReceived from error


class Buffered:
    """Wraps a WSGI application, and runs it on `threads`. The caller's thread is the one that waits for the client."""

    def __init__(self, application: WSGIApplication, threads: Executor, arrived: Callable[[Any], object]) -> None:
        """`arrived` is called with the request's socket once its headers, and its body if that is small, are here."""
        self._application, self._threads, self._arrived = application, threads, arrived

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            with closing(Body(environ)) as body:
                body.receive_if_small()
                self._arrived(environ["gunicorn.socket"])
                while True:
                    try:
                        return self._threads.submit(self._answer, body.environ(), start_response).result()
                    except BodyWanted:
                        body.receive_more()
        except NotReceived as error:
            return _refuse(error, start_response)

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Return the reply, for the caller's thread to send."""
        reply: Any = self._application(environ, start_response)
        if isinstance(reply, StreamingHttpResponse):
            return self._streamed(reply)
        if not isinstance(reply, HttpResponseBase):  # It is a file, or plain bytes.
            return reply
        with closing(reply):
            return list(reply)

    def _streamed(self, reply: StreamingHttpResponse) -> Iterator[bytes]:
        """Yield the reply's pieces. Each needs the database, so it is made on whichever of Django's threads is free."""
        pieces = iter(reply)
        try:
            while (piece := self._threads.submit(next, pieces, None).result()) is not None:
                yield piece
        finally:
            self._threads.submit(reply.close).result()


def _refuse(error: NotReceived, start_response: StartResponse) -> list[bytes]:
    if reason := outages.reason_for(error.__cause__):
        status, detail, headers = HTTPStatus.SERVICE_UNAVAILABLE, outages.advice_for(reason), outages.RETRY_AFTER
    else:
        status, detail, headers = HTTPStatus.BAD_REQUEST, "The body ended early. Send it again.", {}
    start_response(f"{status.value} {status.phrase}", [("Content-Type", "application/json"), *headers.items()])
    return [json.dumps({"detail": detail}).encode()]
