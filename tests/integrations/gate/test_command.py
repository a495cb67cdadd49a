"""`catalog-hub check`, against a hub on a real socket."""

import json
import socket
import time
from types import SimpleNamespace

import pytest

from catalog_hub.cli.main import main
from catalog_hub.client import gate
from tenants import admission
from tests.support import datahub_metadata as say
from tests.support.gms import Gms

ORDERS = "warehouse:shop.public.orders"


@pytest.fixture
def run(api, warehouse, hub_url, monkeypatch, capsys):
    monkeypatch.setenv("CATALOG_HUB_URL", hub_url)
    monkeypatch.setenv("CATALOG_HUB_TOKEN", api.token)

    def call(*arguments):
        code = main(["check", *arguments])
        return code, "".join(capsys.readouterr())

    return call


def while_sleeping(monkeypatch, action):
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: action())
    monkeypatch.setattr(gate, "time", clock)
    monkeypatch.setattr("catalog_hub.client.api.time", clock)


def test_each_dataset_gets_a_line_and_the_exit_code_is_the_verdict(api, run):
    api.record()
    api.record("shop.public.users", checks={"id": "failed"})

    code, said = run(ORDERS, "warehouse:public.users", "/data/in.csv", "--catalog=hub")

    assert code == 1
    passed, failing, absent, summary = said.splitlines()
    assert passed == f"PASSED  {ORDERS}"
    assert failing.startswith("FAILED  warehouse:public.users: Failed in the hub's standing: Nightly")
    assert absent == "FAILED  /data/in.csv: It is not in the hub."
    assert summary.startswith("1 of 3 datasets passed. See http://127.0.0.1")
    assert run("warehouse:users", "--catalog=hub", "--ignore-assertions", "--checked-within=90m")[0] == 0
    assert run(ORDERS, "--catalog=hub", "--env=DEV")[0] == 1


def test_skipped_checks_are_told_although_all_passed(api, run):
    api.record()
    arguments = [ORDERS, "--catalog=hub", "--max-age=6", "--when-unanswered=skip"]

    code, said = run(*arguments)

    assert (code, said.splitlines()[-1]) == (0, "1 of 1 dataset passed; 1 check skipped.")
    reply = json.loads(run(*arguments, "--json")[1])
    assert (reply["skipped"], reply["options"]["max_age"]) == (1, {"value": 6, "unit": "hours"})


def test_an_incident_stops_the_job_and_what_is_only_named_is_printed(api, datahub, datahub_integration, run):
    gms = Gms(datahub.url, datahub.token)
    gms.graph.emit_mcps(say.assertion(datahub.add_dataset("SHOP.PUBLIC.ORDERS"), "FAILURE", name="unique"))
    gms.emit("urn:li:incident:1", say.incident("Rows are doubled", datahub.add_dataset()))

    code, said = run(ORDERS)
    assert (code, said.splitlines()[0]) == (1, f"FAILED  {ORDERS}: Active incident: Rows are doubled.")

    code, said = run(ORDERS, "--ignore-incidents")
    remark = "        SHOP.PUBLIC.ORDERS, whose name differs only in case, is failing. Failed: unique."
    assert (code, said.splitlines()[:2]) == (0, [f"PASSED  {ORDERS}", remark])
    assert run(ORDERS, "--ignore-assertions")[0] == 0


def test_could_not_check_is_exit_2(run, monkeypatch):
    code, said = run(ORDERS)
    assert (code, "no integration of the kind 'datahub'" in said) == (2, True)

    monkeypatch.setattr(gate, "REACH_SECONDS", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CATALOG_HUB_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert run(ORDERS)[0] == 2


@pytest.mark.parametrize("age", ["0h", "1.5h", "-1", "30s", "soon"])
def test_an_age_is_a_whole_number_above_zero(age):
    with pytest.raises(SystemExit, match="2"):
        main(["check", ORDERS, f"--max-age={age}"])


def test_it_waits_until_the_datasets_pass_or_time_is_up(api, run, monkeypatch):
    assert run(ORDERS, "--catalog=hub", "--wait=0.2s")[0] == 1

    while_sleeping(monkeypatch, api.record)
    code, said = run(ORDERS, "--catalog=hub", "--wait=30m")
    assert (code, f"s for {ORDERS}. It is not in the hub." in said) == (0, True)


def test_ctrl_c_is_no_pass(run, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    while_sleeping(monkeypatch, interrupt)
    assert run(ORDERS, "--catalog=hub", "--wait=30m")[0] == 130


def test_a_busy_hub_is_asked_again(api, datahub, datahub_integration, run, monkeypatch, settings):
    settings.CATALOG_HUB_MAX_GATE_CALLERS = 1
    another_check = admission.admitted(api.organization.id)
    another_check.__enter__()
    while_sleeping(monkeypatch, lambda: another_check.__exit__(None, None, None))

    code, said = run(datahub.add_dataset())

    assert (code, "HTTP 429" in said) == (0, True)
