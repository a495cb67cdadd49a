"""The options of DataHub's REST sink."""

import base64
import json
import math
import threading
import time

import pytest

from integrations.connectors.datahub.endpoints import gms_address
from integrations.connectors.datahub.tokens import expiry_of
from tests.standins.datahub import DataHubStandIn
from tests.standins.server import Response
from tests.support.api import ago, report
from tests.support.certificates import Authority

ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)"


@pytest.fixture
def connect(api, warehouse, datahub):
    def connect(fields=None, **config):
        fields = {"endpoint": datahub.url, "auth_token": datahub.token, **(fields or {})}
        return api.create("catalog-integrations", kind="datahub", config=config, **fields)

    return connect


def writes(datahub):
    """The action, the `async` flag and the proposals of each."""
    bodies = [(each.query["action"][0], each.json()) for each in datahub.requests if each.path == "/aspects"]
    return [(action, body["async"], body.get("proposals") or [body["proposal"]]) for action, body in bodies]


def jwt(claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


@pytest.mark.parametrize(
    ("config", "sent"),
    [
        ({}, [("ingestProposalBatch", "false")]),
        ({"mode": "ASYNC_BATCH"}, [("ingestProposalBatch", "true")]),
        ({"mode": "SYNC"}, [("ingestProposal", "false")] * 3),
        ({"mode": "ASYNC"}, [("ingestProposal", "true")] * 3),
    ],
)
def test_each_mode_sends_as_datahubs_own_sink_does(api, datahub, connect, worker, config, sent):
    connect(**config)
    api.record(checks={"id": "failed"})
    worker.drain()

    assert [(action, queued) for action, queued, _ in writes(datahub)] == sent
    assert datahub.health(ORDERS) == "FAIL"


@pytest.mark.parametrize(
    ("mode", "respect", "emit_mode", "queued"),
    [
        ("ASYNC_BATCH", True, "sync", "false"),
        ("ASYNC_BATCH", False, "sync", "true"),
        ("ASYNC_BATCH", True, None, "true"),
        ("SYNC_BATCH", True, "async", "false"),
    ],
)
def test_the_marker_only_ever_makes_a_batch_synchronous(
    api, datahub, connect, worker, mode, respect, emit_mode, queued
):
    connect(mode=mode, respect_mcp_sync_marker=respect)
    api.record(emit_mode=emit_mode)
    api.record("shop.public.customers")
    worker.drain()

    [(_, flag, proposals)] = writes(datahub)
    markers = [each["systemMetadata"] for each in proposals if "systemMetadata" in each]
    assert flag == queued
    assert markers == [{"properties": {"emitModeMarker": "sync"}}] * (3 if emit_mode == "sync" else 0)


def test_max_threads_requests_are_in_flight_and_each_urn_keeps_its_order(api, datahub, connect, worker, monkeypatch):
    connect(mode="ASYNC", max_threads=3)
    together, senders, respond = threading.Barrier(3, timeout=20), set(), datahub.respond

    def once_three_have_come(request):
        if request.path == "/aspects" and threading.get_ident() not in senders:  # a thread for each connection
            senders.add(threading.get_ident())
            together.wait()
        return respond(request)

    monkeypatch.setattr(datahub, "respond", once_three_have_come)
    api.post("validation-results", [report(f"shop.public.t{n}") for n in range(24)])
    worker.drain()

    order = {}
    for _, _, [proposal] in writes(datahub):
        order.setdefault(proposal["entityUrn"], []).append(proposal["aspectName"])
    assert len(senders) == 3
    assert list(order.values()) == [["assertionInfo", "dataPlatformInstance", "assertionRunEvent"]] * 24


@pytest.mark.parametrize(
    ("config", "status", "tries"),
    [
        ({}, 503, 2),
        ({}, 500, 1),
        ({"retry_max_times": 0}, 503, 1),
        ({"retry_max_times": 3, "retry_status_codes": [500]}, 500, 4),
    ],
)
def test_quick_retries_come_first_and_the_outbox_behind_them(
    api, datahub, connect, worker, monkeypatch, config, status, tries
):
    monkeypatch.setattr("integrations.http.retries.FIRST_WAIT_SECONDS", 0.001)
    integration = connect(**config)
    datahub.fail(status, times=math.inf, route="ingestProposal")
    api.record()
    worker.run_due()
    assert (datahub.count("ingestProposal"), api.integration(integration)["state"]) == (tries, "retrying")

    datahub.recover()
    worker.settle()
    assert datahub.health(ORDERS) == "PASS"


@pytest.mark.parametrize("status", [400, 404])
def test_a_server_without_the_batch_action_gets_single_proposals(api, datahub, connect, worker, status):
    connect(max_threads=1)
    datahub.has_batch_action = False
    datahub.fail(404, times=math.inf if status == 404 else 0, route="ingestProposalBatch")
    api.record(checks={"id": "failed"}, finished_at=ago(hours=1))
    worker.drain()

    assert (datahub.health(ORDERS), datahub.count("ingestProposalBatch")) == ("FAIL", 1)


def test_extra_headers_go_with_every_request_and_may_replace_the_token(api, datahub, connect, worker):
    headers = {"X-Team": "data", "authorization": f"Bearer {datahub.token}"}
    connect({"auth_token": "wrong", "secrets": {"extra_headers": headers}})
    api.record()
    worker.drain()

    assert datahub.health(ORDERS) == "PASS"
    assert {request.headers["X-Team"] for request in datahub.requests} == {"data"}


def test_results_go_over_mutual_tls(api, connect, worker):
    authority = Authority()
    certificate, key = authority.issue("hub")
    with DataHubStandIn(tls_context=authority.server_context(mutual=True)) as gms:
        secrets = {"client_certificate": certificate, "client_key": key}
        connect({"endpoint": gms.url, "secrets": secrets}, ca_certificate=authority.certificate)
        api.record()
        worker.drain()

    assert gms.health(ORDERS) == "PASS"


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ("http://gms:8080/", "http://gms:8080"),
        ("https://data.example/datahub/gms//", "https://data.example/datahub/gms"),
        ("http://datahub:9002/api/gms/", "http://datahub:9002/api/gms"),
        ("http://datahub:9002", "http://datahub:9002/api/gms"),
        ("http://datahub:9002/api/graphiql", "http://datahub:9002/api/gms"),
        ("http://gms:8080/prefix/api/graphql", "http://gms:8080/prefix"),
        (f"https://hub.example/dataset/{ORDERS}/Schema?is_lineage_mode=false", "https://hub.example/api/gms"),
        ("https://acme.acryl.io", "https://acme.acryl.io/gms"),
        ("http://acme.acryl.io:8080/api/gms", "https://acme.acryl.io/gms"),
        ("acme.acryl.io/gms/", "https://acme.acryl.io/gms"),
        ("https://acryl.io.example", "https://acryl.io.example"),
        ("https://notacryl.io/acme.acryl.io", "https://notacryl.io/acme.acryl.io"),
    ],
)
def test_an_endpoint_as_people_paste_it(pasted, meant):
    assert gms_address(pasted) == meant
    assert gms_address(meant) == meant


class Frontend(DataHubStandIn):
    """It answers GraphQL itself, passes /api/gms on, and serves its page for whatever else."""

    def handle(self, request):
        if request.path == "/config":
            return Response({"status": "ok", "config": {"application": "datahub-frontend"}})
        if request.path.startswith(("/api/gms/", "/api/graphql")):
            request.target = request.target.removeprefix("/api/gms")
            return super().handle(request)
        return Response(b"<html>DataHub</html>")


def test_the_frontends_address_gets_the_one_that_works(api, connect, worker):
    with Frontend() as frontend:
        path = f"catalog-integrations/{connect({'endpoint': frontend.url})['id']}"
        api.record()
        worker.drain()
        advice = f"set the endpoint to {frontend.url}/api/gms"
        assert advice in api.read(path)["last_error"]
        assert advice in api.post(f"{path}/test").json()["message"]

        api.change(path, endpoint=f"{frontend.url}/api/gms")
        worker.drain()
        assert api.post(f"{path}/test").json()["ok"]

    assert frontend.health(ORDERS) == "PASS"


@pytest.mark.parametrize(("days", "said"), [(15, []), (13, ["The token expires on"]), (-1, ["The token expired on"])])
def test_a_jwt_is_warned_of_two_weeks_before_it_expires(connect, days, said):
    integration = connect({"auth_token": jwt({"exp": int(time.time()) + days * 86400})})

    assert [warning[:20] for warning in integration["warnings"]] == said


@pytest.mark.parametrize("token", ["", "opaque", "a.b.c", jwt({}), jwt([]), jwt({"exp": "soon"}), jwt({"exp": 1e99})])
def test_other_tokens_have_no_known_expiry(token):
    assert expiry_of(token) is None
