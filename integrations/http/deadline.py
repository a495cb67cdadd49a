"""A limit on a whole call. Socket timeouts restart with each byte, so a dripping server would never trip them."""

import contextlib
import socket
import threading
from contextvars import ContextVar
from typing import Self

_current: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.expired = False
        self._socket: socket.socket | None = None
        self._timer = threading.Timer(seconds, self._expire)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._socket = None
        _current.reset(self._token)

    @staticmethod
    def watch(connection: socket.socket) -> None:
        if deadline := _current.get():
            deadline._socket = connection
            if deadline.expired:
                deadline._expire()

    def _expire(self) -> None:
        self.expired = True
        if connection := self._socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # beneath TLS, which the reader is inside
