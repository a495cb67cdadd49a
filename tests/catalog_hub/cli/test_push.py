"""`push` and `status`, against the hub."""

import subprocess

import pytest
import requests

from tests.support.result_files import Dbt, as_bytes, expectation, gx_validation, soda_check, soda_scan

pytestmark = pytest.mark.usefixtures("warehouse")
ORDERS = "shop.analytics.orders"


def write(folder, *files):
    folder.mkdir(exist_ok=True)
    for name, content in files:
        (folder / name).write_bytes(as_bytes(content))
    return folder


def rows(text):
    return [line.split() for line in text.splitlines()]


@pytest.fixture
def dbt():
    return Dbt()


@pytest.fixture
def target(dbt, tmp_path):
    orders = dbt.model("orders")
    outcomes = {dbt.test(name, orders): status for name, status in {"a": "pass", "b": "pass", "c": "fail"}.items()}
    return write(tmp_path / "target", *dbt.build(outcomes))


def test_a_folder_is_pushed_with_a_table_and_a_link_and_exit_0_whatever_the_checks_said(cli, api, hub_url, target):
    write(target, ("semantic_manifest.json", b"not read"))
    write(target / "previous", ("run_results.json", b"not read"))

    dry = cli("push", target, "--datasource", "warehouse", "--dry-run")
    assert [ORDERS, ORDERS, "PROD", "new", "2", "0", "1", "0", "failed"] in rows(dry.out)
    assert api.list("assets") == []

    done = cli("push", target, "--datasource", "warehouse")
    assert (done.code, done.err) == (0, "")
    assert rows(done.out)[:2] == [
        ["table", "passed", "warned", "failed", "errored", "status", "now"],
        [ORDERS, "2", "0", "1", "0", "failed"],
    ]
    assert api.signed_in().get(done.out.split()[-1].removeprefix(hub_url)).status_code == 200

    assert "nothing changed" in cli("push", target, "--datasource", "warehouse").out


def test_a_folders_usable_files_are_stored_but_a_named_file_must_be_sound(cli, api, dbt, target):
    generated = dbt.run_results({"test.shop.a": "success"}, which="generate")
    catalog = dbt.catalog({"model.shop.orders": {"id": "integer"}})
    write(target, ("run_results.json", generated), ("sources.json", b'{"metadata": {'), catalog)

    named = cli("push", *target.iterdir(), "--datasource", "warehouse")
    assert (named.code, api.list("assets")) == (1, [])

    done = cli("push", target, "--datasource", "warehouse")
    assert (done.code, api.asset(ORDERS)["status"]) == (0, "unknown")
    assert "Registered 1 table" in done.out
    assert "warning: sources.json is truncated" in done.err
    assert "warning: run_results.json is from `dbt docs generate`" in done.err


def test_every_option_reaches_the_hub(cli, api, tmp_path):
    write(tmp_path, ('Größen "1".json', gx_validation(table=None)))
    options = ["--database=shop", "--schema=raw", "--env=dev", "--asset=Größen", "--validation=Prüfung", "--json"]

    [result] = cli("push", tmp_path / 'Größen "1".json', "--datasource=warehouse", *options).json()["results"]

    assert (result["validation"], result["asset"]["id"]) == ("Prüfung", api.asset("shop.raw.Größen", env="DEV")["id"])


def test_a_refusal_is_exit_1_with_its_cause(cli, target, tmp_path, monkeypatch):
    def refusal(path, datasource="warehouse"):
        done = cli("push", path, "--datasource", datasource)
        assert (done.code, done.out) == (1, "")
        return done.err

    assert "Known: warehouse" in refusal(target, "lake")
    assert "without dbt's manifest.json" in refusal(target / "run_results.json")
    assert "nothing.json could not be read" in refusal(target / "nothing.json")
    assert "holds none of dbt's" in refusal(tmp_path)
    monkeypatch.setenv("CATALOG_HUB_TOKEN", "revoked")
    assert "token" in refusal(target)


def test_a_files_text_cannot_steer_the_terminal(cli, tmp_path):
    write(tmp_path, ("result.json", gx_validation(expectation("\x1b[2J"), table="a\x9b\u202e")))

    printed = cli("push", tmp_path / "result.json", "--datasource=warehouse").out
    printed += cli("status", "warehouse:a\x9b\u202e").out

    assert r"\x1b[2J" in printed
    assert printed.isascii()


def test_status_shows_the_standing_worst_first_and_where_the_badge_is(cli, api, target, datahub_integration, worker):
    cli("push", target, "--datasource", "warehouse")
    waiting = api.asset(ORDERS)["catalogs"]["datahub"]["reason"]
    assert f"Badge in datahub: {waiting}" in cli("status", "warehouse:orders").out.splitlines()
    worker.drain()
    badge = api.asset(ORDERS)["catalogs"]["datahub"]

    done = cli("status", "warehouse:Analytics.Orders")

    assert (done.code, done.out.splitlines()[0]) == (0, f"warehouse:{ORDERS} (PROD): failed")
    assert [(row[0], row[3]) for row in rows(done.out)[3:6]] == [("failed", "c"), ("passed", "a"), ("passed", "b")]
    assert f"  Where: {badge['url'] or badge['id']}" in done.out.splitlines()
    assert cli("status", badge["id"], "--json").json()["validations"][0]["name"] == "dbt shop"


def test_push_names_the_env_that_its_statuses_are_of(cli, target):
    assert "for 1 table in PROD." in cli("push", target, "--datasource=warehouse").out
    assert "for 1 table in DEV." in cli("push", target, "--datasource=warehouse", "--env=dev").out


def test_status_says_why_a_check_fails(cli, tmp_path):
    schema = soda_check("schema", "fail", diagnostics={"missing_column_names": ["currency"]})
    write(tmp_path, ("scan.json", soda_scan(schema)))
    cli("push", tmp_path / "scan.json", "--datasource=warehouse")

    assert "schema (on pg): Missing: currency." in cli("status", "warehouse:orders").out.splitlines()


def test_status_does_not_say_that_retired_checks_never_ran(cli, api):
    api.record(checks={"id": "failed"})
    cli("retire", "warehouse:orders", "Nightly")

    assert "No check counts on it any more." in cli("status", "warehouse:orders").out


def test_status_of_no_table_or_of_several_is_exit_1(cli, api):
    for name in ("raw.orders", "mart.orders"):
        api.create("assets", datasource="warehouse", name=name)

    unknown, several = cli("status", "warehouse:refunds"), cli("status", "warehouse:orders")

    assert (unknown.code, several.code) == (1, 1)
    assert "no asset for refunds" in unknown.err
    assert "mart.orders (PROD), raw.orders (PROD)" in several.err
    assert "No check has run" in cli("status", "warehouse:raw.orders").out


@pytest.mark.usefixtures("cli")
def test_the_one_file_client_needs_no_token_to_fetch_and_no_package_to_run(api, hub_url, target, tmp_path, bare_python):
    download = requests.get(f"{hub_url}/cli/catalog-hub.pyz", timeout=60)
    (tmp_path / "client.pyz").write_bytes(download.content)
    client = [*bare_python, "client.pyz"]

    done = subprocess.run([*client, "push", "target", "--datasource=warehouse"], cwd=tmp_path, check=False)

    assert (done.returncode, api.asset(ORDERS)["status"]) == (0, "failed")
    assert requests.get(download.url, headers={"If-None-Match": download.headers["ETag"]}).status_code == 304
