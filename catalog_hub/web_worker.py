"""Provides gunicorn's worker class for the hub, in which a stalled client holds none of Django's threads."""

import socket
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.conf import settings
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import TConn, ThreadWorker

from catalog_hub.buffering import Buffered

# A refused body is discarded for this long, since most clients read no reply until they have sent it all.
LINGER_SECONDS = 5


class WebWorker(ThreadWorker):
    """Waits for each request on a thread of its own, and only then hands it to one of the `--threads`.

    gunicorn's own worker reads the headers on those few threads, with no time limit. They must stay few, since each
    keeps a connection to the database.
    """

    def get_thread_pool(self) -> ThreadPoolExecutor:
        self._must_arrive_by: dict[socket.socket, float] = {}
        return ThreadPoolExecutor(self.cfg.worker_connections)

    def load_wsgi(self) -> None:
        super().load_wsgi()
        self.wsgi: Buffered = Buffered(self.wsgi, ThreadPoolExecutor(self.cfg.threads), self._arrived)

    def handle(self, conn: TConn) -> Any:
        self._must_arrive_by[conn.sock] = time.monotonic() + settings.CATALOG_HUB_STALL_SECONDS
        keep_open = super().handle(conn)
        self._must_arrive_by.pop(conn.sock, None)
        if not keep_open:  # Closing waits for the client, and gunicorn would do it on the thread that accepts.
            close_graceful(conn.sock, timeout=LINGER_SECONDS, max_drain=sys.maxsize)
        return keep_open

    def _arrived(self, client: socket.socket) -> None:
        """Lift the deadline. From here on, only each single wait for the client is limited."""
        self._must_arrive_by.pop(client, None)
        client.settimeout(settings.CATALOG_HUB_STALL_SECONDS)

    def finish_request(self, conn: TConn, fs: Future[Any]) -> None:
        if conn.sock.fileno() < 0:
            self.nr_conns -= 1
        else:
            super().finish_request(conn, fs)

    def murder_pending(self) -> None:
        """Also end the connections whose request is overdue. gunicorn calls this at least once a second."""
        super().murder_pending()
        now = time.monotonic()
        for client, deadline in self._must_arrive_by.copy().items():
            if deadline < now:
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)
