"""A small GMS: it stores the aspects that it is sent, and serves GraphQL and a change log from them."""

from tests.standins.datahub import events, reads, sample_aspects, writes
from tests.standins.datahub.store import Store
from tests.standins.kafka import answer_as_registry
from tests.standins.server import Response, StandIn


class DataHubStandIn(StandIn):
    def __init__(self, token=None, tls_context=None):
        super().__init__(tls_context)
        self.token = token
        self.store = Store()
        self.aspects, self.timeseries = self.store.aspects, self.store.timeseries
        self.datasets, self.terms = self.store.graph.entities["dataset"], self.store.graph.entities["glossaryTerm"]
        self.change_log = []
        self.refusals = []  # The reason for each write that was refused.

        # A test sets the following to make the server older, or to give it trouble.
        self.version = (1, 6)
        self.is_editor = False  # The token has the default Editor role, and not Admin.
        self.has_batch_action = True
        self.has_old_registry = False
        self.unlisted = set()  # These datasets exist, but the search index does not have them.
        self.unreadable = set()  # The owners of these datasets fail to load.
        self.unloadable = set()  # These datasets fail altogether, and take a page of search results with them.
        self.epoch = 0  # Moving it makes every scroll id and offset lapse.
        self.scroll_goes_round = False  # The last page of a scroll leads back to the first.
        self.slow_polls = []  # For each text here, the next poll that has it in its query times out with no events.
        self.during_next_poll = None  # This function makes edits while that poll waits.

    def handle(self, request):
        if request.path == "/config":
            return Response({"noCode": "true", "versions": {"acryldata/datahub": {"version": self.release}}})
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return Response(b"<html>Unauthorized</html>", 401)
        if (path := request.path.removeprefix("/schema-registry/api")) != request.path:
            return answer_as_registry(request, path, is_old_gms=self.has_old_registry)
        if request.path == "/api/graphql":
            return reads.answer(self, request)
        if request.path == "/openapi/v1/events/poll" and self.version >= (1, 3):
            return events.answer(self, request)
        if request.path == "/openapi/v3/entity/assertion/batchGet":
            return Response(list(filter(None, map(self._aspects_asked_for, request.json()))))
        if request.path in ("/aspects", "/entities"):
            return writes.answer(self, request)
        return Response({"message": "Not found"}, 404)

    def _aspects_asked_for(self, asked):
        """Return one entity of a batch, or None if it has none of these aspects. A timeseries gives its newest."""
        urn, names = asked["urn"], asked.keys() - {"urn"}
        values = {
            name: self.store.aspect(urn, name) or next(reversed(self.store.series(urn, name)), None) for name in names
        }
        found = {name: {"value": value} for name, value in values.items() if value}
        return {"urn": urn, **found} if found else None

    @property
    def release(self):
        return "v{}.{}.0".format(*self.version)

    def privileges(self, entity_type):
        """Return what the token may do to an entity. An Editor may edit no assertion, and delete nothing."""
        if not self.is_editor:
            return ["DELETE_ENTITY", "EDIT_ENTITY", "EDIT_ENTITY_ASSERTIONS"]
        return ["EDIT_ENTITY_ASSERTIONS", *(["EDIT_ENTITY"] if entity_type == "dataset" else [])]

    def ingest(self, proposals):
        return writes.ingest(self, proposals)

    # The next methods set the scene, more briefly than DataHub's client could. Each logs one change.

    def add_dataset(self, name="shop.public.orders", platform="postgres", env="PROD", **metadata):
        """Add or replace a dataset, and return its URN. `sample_aspects.dataset` lists the metadata that it takes."""
        urn = reads.dataset_urn(name, platform, env)
        return self._replace(urn, sample_aspects.dataset(urn, **metadata), "status")

    def add_term(self, id, name, description="", folders=()):
        """Add or replace a glossary term, and return its URN. `folders` are names, with the root first."""
        urn = f"urn:li:glossaryTerm:{id}"
        return self._replace(urn, sample_aspects.term(urn, name, description, folders), "glossaryTermInfo")

    def delete_term(self, urn, *, soft):
        """Delete a term. As in DataHub, datasets go on naming it."""
        if soft:
            self.store.put(urn, "status", {"removed": True})
        else:
            self.store.delete(urn)
        self.announce(urn, "status" if soft else "glossaryTermKey")

    def announce(self, urn, aspect, seconds_ago=0):
        self.change_log.append(events.change(urn, aspect, seconds_ago=seconds_ago))

    def _replace(self, urn, aspects, announced):
        with self.lock:
            self.store.clear(urn)
            for each in aspects:
                self.store.put(*each)
            self.announce(urn, announced)
        return urn

    # The next methods tell what the catalog shows.

    def assertions(self, dataset_urn):
        return self.store.assertions(dataset_urn)

    def quality_tab(self, dataset_urn):
        """Return the text that DataHub draws: each listed assertion's title, with the details of its newest run."""
        return {
            info["description"]: self.store.series(urn, "assertionRunEvent")[-1]["result"]["nativeResults"]
            for urn, info in self.assertions(dataset_urn).items()
            if self.store.aspect(urn, "status") != {"removed": True}
        }

    def run_events(self, dataset_urn):
        """Return the runs of all the dataset's assertions, oldest first."""
        runs = (run for urn in self.assertions(dataset_urn) for run in self.store.series(urn, "assertionRunEvent"))
        return sorted(runs, key=lambda run: run["timestampMillis"])

    def profiles(self, dataset_urn):
        return self.store.series(dataset_urn, "datasetProfile")

    def health(self, dataset_urn):
        return self.store.health(dataset_urn)
