"""The OpenAPI schema: that it is whole and true, and that no request made from it gets a 500.

CATALOG_HUB_TEST_FUZZ_EXAMPLES gives a longer run.
"""

import os
import re
import socket
from contextlib import contextmanager

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, connection, transaction
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tenants.schemas import leave_organization

EXAMPLES = int(os.environ.get("CATALOG_HUB_TEST_FUZZ_EXAMPLES", "5"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ANY_ID = "00000000-0000-0000-0000-000000000000"


@pytest.fixture
def no_other_host(monkeypatch):
    """Made-up endpoints are looked up when they are saved."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *args, **kwargs):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def application(no_other_host):
    """It keeps its connection from one request to the next, as under Django's test client."""
    signals = (request_started, request_finished)
    for signal in signals:
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in signals:
        signal.connect(close_old_connections)


@contextmanager
def undone():
    """So that each request meets the same things, and nothing made up is ever dialled."""
    with transaction.atomic():
        yield
        connection.check_constraints()  # those that a commit would
        transaction.set_rollback(True)
    leave_organization()


def test_the_schema_is_valid_and_raises_no_warning(tmp_path):
    call_command("spectacular", fail_on_warn=True, file=str(tmp_path / "schema.yaml"))

    schemathesis.openapi.from_path(tmp_path / "schema.yaml").validate()
    text = (tmp_path / "schema.yaml").read_text()
    assert set(re.findall(r"#/components/schemas/(\w+)", text)) <= set(re.findall(r"^    (\w+):$", text, re.MULTILINE))


def test_the_reference_page_draws_on_the_hub_alone(client):
    page = client.get("/api/v1/docs").text

    files = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert {client.get(file).status_code for file in files if file.startswith("/static/")} == {200}
    assert {file[0] for file in files} == {"/", "?", "#"}
    assert client.get("/api/v1/docs?route=none").status_code == 404


def test_the_reference_describes_every_route_filter_and_field(client):
    schema, index = client.get("/api/v1/schema").json(), client.get("/api/v1/docs").text
    described = {}

    for operation in (each for path in schema["paths"].values() for each in path.values()):
        assert f'href="?route={operation["operationId"]}"' in index
        page = client.get("/api/v1/docs", {"route": operation["operationId"]}).text
        assert all(f"<dt>{each['name']}</dt>" in page for each in operation.get("parameters", ()))
        types = dict(re.findall(r'<h3 id="(\w+)">(.*?)(?=<h3|</main>)', page, re.DOTALL))
        assert set(re.findall(r'href="#(\w+)"', page)) == types.keys()
        described |= types

    for name, component in schema["components"]["schemas"].items():
        assert re.findall(r"<dt>(.+)</dt>", described[name]) == list(component.get("properties", ())), name
    assert "integer <em>required</em>" in described["Age"]
    assert "<code>&quot;minutes&quot;</code> or <code>&quot;hours&quot;</code>" in described["Age"]
    assert "Default: <code>&quot;hours&quot;</code>." in described["Age"]
    assert "Result</a> with <code>warnings</code>" in client.get("/api/v1/docs?route=validation_results_create").text


def test_no_request_gets_a_500_and_each_reply_is_as_described(furnished, application):
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema", application)
    failures = []
    for found in schema.get_all_operations():
        operation = found.ok()
        names = re.findall(r"{(\w+)}", operation.path)
        view = resolve(operation.path.format_map(dict.fromkeys(names, ANY_ID) | {"log": "activity"})).func.cls
        arguments = furnished.arguments(names, getattr(getattr(view, "queryset", None), "model", None))
        modes = list(GenerationMode) if operation.body or operation.query else [GenerationMode.POSITIVE]
        for mode in modes:
            failures += fuzz(operation, mode, arguments, furnished.api.token)
    assert not failures, "\n".join(dict.fromkeys(failures))


def fuzz(operation, mode, arguments, token):
    """With real ids in the path, since made-up ones would get no further than a 404."""
    failures = []
    headers = {"Authorization": f"Bearer {token}"}

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode, path_parameters=arguments, headers=headers))
    def send(case):
        with undone():
            reply = case.call(headers=headers)
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            sent = f"{operation.label} {case.query or ''} {case.body!r:.300}"
            failures.extend(f"{sent}: {each.title} {each.message:.400}" for each in group.exceptions)

    try:
        send()
    except (Unsatisfiable, pytest.skip.Exception):
        assert mode == GenerationMode.NEGATIVE  # a query of free text cannot be wrong
    return failures
