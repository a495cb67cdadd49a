"""A small GMS. DataHub's own client judges every aspect that it is sent."""

from tests.standins.datahub.reads import Reads
from tests.standins.datahub.writes import Writes
from tests.standins.kafka import answer_as_registry
from tests.standins.server import Response, StandIn


class DataHubStandIn(Writes, Reads, StandIn):
    def __init__(self, token=None, tls_context=None):
        StandIn.__init__(self, tls_context)
        Writes.__init__(self)
        Reads.__init__(self)
        self.token = token
        self.has_old_registry = False

    def handle(self, request):
        if request.path == "/config":
            return Response({"noCode": "true", "versions": {"acryldata/datahub": {"version": "v1.6.0"}}})
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return Response(b"<html>Unauthorized</html>", 401)
        if (path := request.path.removeprefix("/schema-registry/api")) != request.path:
            return answer_as_registry(request, path, is_old_gms=self.has_old_registry)
        return self.handle_write(request) or self.handle_read(request) or Response({"message": "Not found"}, 404)
