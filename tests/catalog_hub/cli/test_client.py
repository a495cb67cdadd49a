"""The client commands when the hub is away, or is something else."""

import json
import math
import os
import socket
import subprocess
import sys
from argparse import ArgumentTypeError
from importlib import metadata
from types import SimpleNamespace

import pytest

from catalog_hub.cli import arguments
from catalog_hub.cli.main import main
from catalog_hub.client import gate
from tests.standins.server import Response, StandIn
from tests.support.cli import Cli


class AcceptingHub(StandIn):
    def __init__(self):
        super().__init__()
        self.me = {"organization_id": "acme", "version": metadata.version("catalog-hub")}
        self.reply = {"results": [], "warnings": []}

    def handle(self, request):
        return Response(self.me if request.path == "/api/v1/me" else self.reply)


@pytest.fixture
def hub():
    with AcceptingHub() as standin:
        yield standin


@pytest.fixture
def pauses(monkeypatch):
    """Time passes only while the client sleeps."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr("catalog_hub.client.api.time", clock)
    return slept


@pytest.fixture
def push(hub, pauses, monkeypatch, capsys, tmp_path):
    (tmp_path / "result.json").write_text("the file's content")
    cli = Cli(hub.url, "token", monkeypatch, capsys)
    return lambda *options: cli("push", tmp_path / "result.json", "--datasource=warehouse", "--json", *options)


def test_the_whole_upload_is_sent_again_until_the_hub_takes_it(hub, push, pauses):
    hub.fail(502, route="import")
    hub.fail(429, route="import", Retry_After=7)
    hub.drop_after_applying(route="import")

    assert push().json() == hub.reply
    assert pauses == [0.5, 7, 2]
    assert [b"the file's content" in request.body for request in hub.requests[1:]] == [True] * 4


def test_it_is_exit_2_when_the_timeout_is_up(push, pauses, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CATALOG_HUB_URL", f"http://127.0.0.1:{not_listening.getsockname()[1]}")

        done = push("--timeout=1m")

    assert (done.code, sum(pauses)) == (2, 60)
    assert "could not be reached" in done.err


@pytest.mark.parametrize(
    ("status", "fault", "code", "cause"),
    [
        (302, {"Location": "/sign-in"}, 2, "redirects to /sign-in"),
        (200, {"body": b"<html>Welcome</html>"}, 2, "did not answer as a Catalog Hub"),
        (413, {"body": b"<html>Too large</html>"}, 1, "Compress it with gzip"),
    ],
)
def test_an_answer_that_would_not_change_is_not_asked_for_again(hub, push, status, fault, code, cause):
    hub.fail(status, times=math.inf, **fault)

    done = push()

    assert (done.code, len(hub.requests)) == (code, 1)
    assert cause in done.err


@pytest.mark.parametrize("variable", ["CATALOG_HUB_URL", "CATALOG_HUB_TOKEN"])
def test_a_missing_variable_is_named(push, monkeypatch, variable):
    monkeypatch.delenv(variable)

    done = push()

    assert done.code == 2
    assert f"Set {variable}" in done.err


@pytest.mark.parametrize(
    "command", [["push", __file__, "--datasource=warehouse"], ["status", "warehouse:orders"], ["check", "a:b"]]
)
def test_a_reply_that_lacks_a_field_is_an_error_that_names_the_hubs_own_client(hub, command, monkeypatch, capsys):
    done = Cli(hub.url, "token", monkeypatch, capsys)(*command)

    assert done.code == 2
    assert "different versions" in done.err
    assert "/cli/catalog-hub.pyz" in done.err


def test_a_refusal_says_so_if_the_hub_is_of_another_version(hub, push):
    hub.fail(400, route="import", times=math.inf, body=b'{"valid_for": ["Unknown field."]}')
    assert push().err == "catalog-hub: valid_for: Unknown field.\n"

    hub.me["version"] = "9.0"
    assert "the hub is version 9.0" in push().err
    del hub.me["version"]
    assert "The hub is older" in push().err


@pytest.mark.parametrize(("option", "passed", "code"), [("--env=a", False, 1), ("--json", True, 0), ("-h", True, 0)])
def test_a_reader_that_leaves_early_gets_no_traceback_and_changes_no_exit_code(hub, option, passed, code):
    dataset = {"dataset": "a:b", "passed": passed, "findings": []}
    hub.reply = {"passed": passed, "skipped": 0, "url": hub.url, "datasets": [dataset]}
    variables = {"CATALOG_HUB_URL": hub.url, "CATALOG_HUB_TOKEN": "token", "no_proxy": "*", "PYTHONUNBUFFERED": ""}
    reader, writer = os.pipe()
    os.close(reader)

    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "catalog_hub", "check", "a:b", option]
        done = subprocess.run(command, env=os.environ | variables, stdout=pipe, stderr=subprocess.PIPE, check=False)

    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize(
    ("options", "upstream"), [([], None), (["--upstream"], True), (["--upstream", "--upstream-depth=2"], 2)]
)
def test_the_gate_is_asked_to_look_upstream_only_on_request(hub, options, upstream, monkeypatch, capsys):
    hub.reply = {"passed": True}

    Cli(hub.url, "token", monkeypatch, capsys)("check", "a:b", "--json", *options)

    assert repr(json.loads(hub.requests[-1].body).get("upstream")) == repr(upstream)


def test_durations():
    lengths = map(arguments.duration, ("0", "90", "5m", "1.5H", "1h30m"))
    assert [length.total_seconds() for length in lengths] == [0, 90, 300, 5400, 5400]
    for text in ("", "-1s", "soon", "1.2.3", "nan", "9" * 400):
        with pytest.raises(ArgumentTypeError):
            arguments.duration(text)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("6", 6, "hours"),
        ("24h", 24, "hours"),
        ("120m", 120, "minutes"),
        ("90 min", 90, "minutes"),
        ("2 Days", 2, "days"),
    ],
)
def test_an_age_keeps_the_unit_that_it_was_written_in(text, value, unit):
    assert gate.age(text) == {"value": value, "unit": unit}


def test_the_command_gives_the_version_of_the_installed_package(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])

    assert capsys.readouterr().out == f"catalog-hub {metadata.version('catalog-hub')}\n"
