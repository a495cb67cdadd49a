"""What every stand-in shares: the socket, a log of requests, and faults on demand."""

import contextlib
import json
import socket
import threading
import traceback
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Request:
    method: str
    target: str  # the path with its query
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        """Each name with the list of its values."""
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: object = None  # bytes, or anything that JSON can carry
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    action: str  # "answer" and "hang" apply nothing; "drop" applies the request, then cuts the connection
    times: float
    route: str
    containing: bytes = b""
    skip: int = 0
    response: Response | None = None


class StandIn:
    """Subclasses implement `handle`, which runs under a lock. A crash in it fails the test on leaving."""

    def __init__(self, tls_context=None):
        self.requests, self.faults, self.crashes = [], [], []
        self.lock = threading.RLock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        if tls_context:
            self._server.socket = tls_context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls_context else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.crashes, self.crashes[0]

    def handle(self, request):
        raise NotImplementedError

    def fail(self, status, times=1, route="", containing="", skip=0, body=None, **headers):
        """`times=math.inf` lasts until `recover`. `route` is a part of the target, `containing` of the body."""
        response = Response(
            body or {"message": f"Injected {status}"}, status, {k.replace("_", "-"): str(v) for k, v in headers.items()}
        )
        self.faults.append(Fault("answer", times, route, containing.encode(), skip, response))

    def hang(self, times=1, route=""):
        self.faults.append(Fault("hang", times, route))

    def drop_after_applying(self, times=1, route=""):
        self.faults.append(Fault("drop", times, route))

    def recover(self):
        self.faults.clear()

    def count(self, route=""):
        return sum(route in request.target for request in self.requests)

    def respond(self, request):
        """None cuts the connection."""
        with self.lock:
            self.requests.append(request)
            fault = self._fault_for(request)
            if fault is None or fault.action == "drop":
                try:
                    response = self.handle(request)
                except Exception:
                    self.crashes.append(traceback.format_exc())
                    response = Response({"message": "The stand-in crashed."}, 500)
                return None if fault else _encoded(response)
        if fault.action == "hang":
            self._closing.wait(120)
            return None
        return _encoded(fault.response)

    def _fault_for(self, request):
        for fault in self.faults:
            if fault.times > 0 and fault.route in request.target and fault.containing in request.body:
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.times -= 1
                return fault
        return None


def _encoded(response):
    if isinstance(response.body, bytes):
        return response
    body = b"" if response.body is None else json.dumps(response.body).encode()
    return Response(body, response.status, {"Content-Type": "application/json", **response.headers})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A client that hangs up is what many tests are about."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        response = self.server.standin.respond(Request(self.command, self.path, self.headers, body))
        if response is None:
            self.close_connection = True
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(response.status)
        for name, value in {**response.headers, "Content-Length": len(response.body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
