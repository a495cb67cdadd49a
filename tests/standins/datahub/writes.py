"""Ingestion, and what the catalog shows as a result."""

import json
from collections import defaultdict

from tests.standins.server import Response


def judge(proposal):
    """The aspect as a dict, if DataHub's client can read it back whole. Raises ValueError otherwise."""
    from datahub.metadata.schema_classes import ASPECT_NAME_MAP
    from datahub.metadata.urns import Urn
    from datahub.utilities.urns.error import InvalidUrnError

    value = json.loads(proposal["aspect"]["value"].encode("latin-1"))
    try:
        aspect = ASPECT_NAME_MAP[proposal["aspectName"]].from_obj(value)
        assert aspect.validate()
        assert _within(value, aspect.to_obj()), "a field is not in the schema"
        for urn in (value.get("asserteeUrn"), value.get("assertionUrn"), value.get("customAssertion", {}).get("field")):
            assert urn is None or Urn.from_string(urn)
    except (Exception, InvalidUrnError) as error:
        raise ValueError(f"Failed to validate {proposal['aspectName']}: {error}") from None
    return value


def _within(sent, understood):
    if isinstance(sent, dict):
        return all(key in understood and _within(value, understood[key]) for key, value in sent.items())
    return all(map(_within, sent, understood)) if isinstance(sent, list) else sent is not None


class Writes:
    def __init__(self):
        self.aspects = defaultdict(dict)  # by URN and name
        self.timeseries = defaultdict(dict)  # by (URN, aspect name), then by what GMS makes a document's id from
        self.refusals = []
        self.has_batch_action = True

    def handle_write(self, request):
        if request.target == "/aspects?action=ingestProposalBatch":
            if not self.has_batch_action:
                return Response({"message": "POST operation named ingestProposalBatch not supported on resource"}, 400)
            return self.ingest(request.json()["proposals"])
        if request.target == "/aspects?action=ingestProposal":
            return self.ingest([request.json()["proposal"]])
        if request.target == "/entities?action=delete":
            urn = request.json()["urn"]
            self.aspects.pop(urn, None)
            self.timeseries.pop((urn, "assertionRunEvent"), None)
            return Response({"value": {"urn": urn}})
        return None

    def ingest(self, proposals):
        try:
            values = [judge(proposal) for proposal in proposals]
        except ValueError as error:
            self.refusals.append(str(error))
            return Response({"message": str(error), "status": 422}, 422)
        for proposal, value in zip(proposals, values, strict=True):
            urn, name = proposal["entityUrn"], proposal["aspectName"]
            if "timestampMillis" in value:
                document = value["timestampMillis"], value.get("messageId"), json.dumps(value.get("partitionSpec"))
                self.timeseries[urn, name][document] = value
            else:
                self.aspects[urn][name] = value
        return Response({"value": "success"})

    def assertions(self, dataset_urn):
        """The info of each, by its URN."""
        infos = {urn: aspects.get("assertionInfo") for urn, aspects in list(self.aspects.items())}
        return {urn: info for urn, info in infos.items() if info and info["customAssertion"]["entity"] == dataset_urn}

    def run_events(self, dataset_urn):
        """Oldest first."""
        events = (event for urn in self.assertions(dataset_urn) for event in self._events(urn))
        return sorted(events, key=lambda event: event["timestampMillis"])

    def profiles(self, dataset_urn):
        """Oldest first."""
        return [value for _, value in sorted(self.timeseries.get((dataset_urn, "datasetProfile"), {}).items())]

    def health(self, dataset_urn):
        """PASS, FAIL, or None for no badge. A tie of unlike results has no defined winner in GMS, so it is an error."""
        latest = []
        for urn in self.assertions(dataset_urn):
            if events := self._events(urn):
                newest = max(event["timestampMillis"] for event in events)
                [result] = {event["result"]["type"] for event in events if event["timestampMillis"] == newest}
                latest.append(result)
        return None if not latest else "PASS" if set(latest) == {"SUCCESS"} else "FAIL"

    def _events(self, assertion_urn):
        return list(self.timeseries.get((assertion_urn, "assertionRunEvent"), {}).values())
