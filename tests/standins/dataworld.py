"""A small data.world, with the traps of the real one. `datadotworld` can drive it, and judges what it is sent."""

import json
from types import SimpleNamespace
from uuid import uuid4

from django.utils.functional import cached_property

from tests.standins.server import Response, StandIn

PROJECT = "acme/quality"
SDK_TOKEN = "a-reader-of-its-own"
MAX_MARKDOWN = 25_000


class DataWorldStandIn(StandIn):
    def __init__(self, token="dataworld-token"):
        super().__init__()
        self.token = token
        self.projects = {PROJECT: {}}  # each one's insights, by id
        self.read_only, self.forbidden = set(), set()
        self.largest_page = 100
        self.pages_go_round = False  # the last page then leads back to the first

    @cached_property
    def sdk(self):
        """The SDK's generated client, which takes a host. Its wrapper would default to the real service."""
        from datadotworld.client import _swagger

        return _swagger.InsightsApi(_swagger.ApiClient(f"{self.url}/v0", "Authorization", f"Bearer {SDK_TOKEN}"))

    def insights(self, project=PROJECT):
        found, paging = [], {}
        while True:
            page = self.sdk.get_insights_for_project(*project.split("/"), **paging)
            found += page.records
            if not page.next_page_token:
                return found
            paging = {"next": page.next_page_token}

    def add_insight(self, project=PROJECT, **fields):
        id, stamp = str(uuid4()), "2026-03-01T08:00:00.000Z"
        self.projects[project][id] = {"id": id, "author": "hub", "created": stamp, "updated": stamp, "version": "1"}
        self.projects[project][id] |= fields
        return id

    def insight_of(self, name="shop.public.orders", project=PROJECT):
        """Return the one insight about this table as it is stored, for a test to edit."""
        [insight] = (each for each in self.projects[project].values() if each["title"].endswith(name))
        return insight

    def handle(self, request):
        if request.headers.get("Authorization") not in (f"Bearer {self.token}", f"Bearer {SDK_TOKEN}"):
            return _error(401, "Invalid token")
        match request.path.split("/")[1:]:
            case ["v0", "user"]:
                return Response({"id": "hub"})
            case ["v0", "projects", owner, id] if f"{owner}/{id}" in self.projects:
                level = "READ" if f"{owner}/{id}" in self.read_only else "WRITE"
                return Response({"owner": owner, "id": id, "accessLevel": level})
            case ["v0", "insights", owner, id, *insight] if f"{owner}/{id}" in self.projects:
                return self._insights(request, f"{owner}/{id}", *insight)
        return _error(404, "Not found")

    def _insights(self, request, project, id=None):
        insights = self.projects[project]
        if project in self.forbidden:
            return _error(403, "Insufficient permission")
        if request.method == "GET" and id:
            return Response(insights[id]) if id in insights else _error(404, "No such insight")
        if request.method == "GET":
            return self._list(request, list(insights.values()))
        if project in self.read_only:
            return _error(403, "Insufficient permission")
        if request.method != "POST" and id not in insights:
            return _error(404, "No such insight")
        if request.method == "DELETE":
            del insights[id]
        elif refusal := self._judge(request):
            return refusal
        elif request.method == "PATCH":
            insights[id] |= request.json()
        else:  # whatever is there already
            id = self.add_insight(project, **request.json())
            return Response({"message": "Insight created.", "uri": f"https://data.world/{project}/insights/{id}"})
        return Response({"message": "Done."})

    def _list(self, request, records):
        start = int(*request.query.get("next", [0]))
        end = start + min(int(*request.query.get("limit", [10])), self.largest_page)
        more = {"nextPageToken": str(end)} if end < len(records) else {}
        if self.pages_go_round:
            more = more or {"nextPageToken": "0"}
        return Response({"count": len(records), "records": records[start:end], **more})

    def _judge(self, request):
        client, sent = self.sdk.api_client, request.json()
        model = "InsightCreateRequest" if request.method == "POST" else "InsightPatchRequest"
        try:
            understood = client.deserialize(SimpleNamespace(data=json.dumps(sent)), model)
        except ValueError as error:
            return _error(400, str(error))
        if client.sanitize_for_serialization(understood) != sent:
            return _error(422, "The JSON has the wrong shape.")
        if len(sent.get("body", {}).get("markdownBody", "").encode("utf-16-le")) > 2 * MAX_MARKDOWN:
            return _error(400, "markdownBody is too long.")
        return None


def _error(status, message):
    return Response({"code": status, "message": message}, status)
