"""Where alerts go: a webhook that answers as Slack's does, and a mail server."""

import socketserver
import threading
from email import message_from_bytes, policy

from tests.standins.server import Response, StandIn

HOOK = "/services/T000/B000/secret-part-of-the-url"


class Webhook(StandIn):
    def __init__(self):
        super().__init__()
        self.hook_url, self.accepted = self.url + HOOK, []

    def handle(self, request):
        if request.path != HOOK:
            return Response(b"no_service", 404)
        if request.headers["Content-Type"] != "application/json" or not request.json().get("text"):
            return Response(b"invalid_payload", 400)
        self.accepted.append(request)
        return Response(b"ok")

    @property
    def events(self):
        return [request.json()["event"] for request in self.accepted]


class MailServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.port, self.messages, self.is_down = self.server_address[1], [], False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"421 not now\r\n" if self.server.is_down else b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(message_from_bytes(text, policy=policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
