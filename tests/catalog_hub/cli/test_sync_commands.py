"""`catalog-hub import-config` and `catalog-hub sync`, against a hub on a real socket."""

import math
import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from catalog_hub.cli import recipes
from catalog_hub.cli.commands import sync
from catalog_hub.cli.okera import LocalFile
from catalog_hub.downloads import client_archive
from integrations.models import CatalogIntegration
from tests.standins.collibra import CollibraStandIn
from tests.support import okera
from tests.support.cli import Cli


@pytest.fixture
def collibra():
    with CollibraStandIn() as standin:
        yield standin


@pytest.fixture
def cli(api, warehouse, hub_url, monkeypatch, capsys, tmp_path):
    for name in ("CONF", "collibra_username", "collibra_password", "collibra_password_file", "alation_token"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return Cli(hub_url, api.token, monkeypatch, capsys)


@pytest.fixture
def write(collibra, tmp_path):
    def write(name, text, encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("ENDPOINT", collibra.url).encode(encoding))
        return path

    return write


def secrets():
    return CatalogIntegration.objects.get().unseal("sealed_secrets")


def while_waiting(monkeypatch, action):
    monkeypatch.setattr(sync, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: action()))


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ('key: "a b.yaml" # why', "a b.yaml"),
        ("key: a#b, c.yaml # why", "a#b, c.yaml"),
        ("key: 'it''s.yaml'", "it's.yaml"),
        ('"key" : "C:\\\\conf\\\\a.yaml"', "C:\\conf\\a.yaml"),
        ("key: # why\r\n\r\n  a.yaml\r\nnext: b", "a.yaml"),
        ("{first: 1, key: a.yaml, next: b}", "a.yaml"),
        ('{\n  "key": "a.yaml",\n  "next": "b"\n}', "a.yaml"),
        ("key: old.yaml\nkey: a.yaml\n# key: commented.yaml\nmonkey: b # , key: c", "a.yaml"),
        ("key:\nnext: b", ""),
        ("  key:   # none\n  next: b", ""),
        ("key: null", ""),
        ("key: a.yaml\nnested:\n  key: b.yaml", "a.yaml"),
        ("key: 0123\npassword: 2024-13-45", "0123"),
        ("shared: &shared {key: a.yaml}\n<<: *shared", "a.yaml"),
    ],
)
def test_a_path_is_read_as_yaml_would_read_it(text, path):
    assert LocalFile(Path("config.yaml"), text.encode("utf-16")).value("key") == path


@pytest.mark.parametrize("place", ["etc/conf/assets.yaml", "conf/assets.yaml", "etc/assets.yaml"])
def test_the_second_file_is_found_by_its_path_else_beside_the_first(cli, api, write, place):
    write("etc/assets.yaml", "communities:\n")
    write(place, okera.ASSETS)

    done = cli("import-config", write("etc/config.yaml", okera.COLLIBRA_CONFIG.replace("\n", "\r\n"), "utf-8-sig"))

    [integration] = api.list("catalog-integrations")
    assert (done.code, len(integration["config"]["scope"])) == (0, 2)
    assert "Saved the collibra integration" in done.out
    assert "okera_host was ignored" in done.err


def test_conf_names_the_file_and_variables_win_over_it(cli, write, monkeypatch):
    assert "no config.yaml here" in cli("import-config").err
    config = okera.COLLIBRA_CONFIG.replace("password_file:", "password_file: secret.txt")
    monkeypatch.setenv("CONF", str(write("etc/okera.yaml", config)))
    missing = cli("import-config")
    assert (missing.code, "secret.txt, which was not found" in missing.err) == (1, True)

    write("etc/secret.txt", ' "0123" \U0001f511\r\n', "utf-8-sig")
    done = cli("import-config")
    assert secrets() == {"password": ' "0123" \U0001f511'}
    assert "conf/assets.yaml, which was not found" in done.err
    assert "collibra_password_file" not in done.err

    monkeypatch.setenv("collibra_password_file", str(write("other.txt", "from another file\n")))
    cli("import-config")
    assert secrets() == {"password": "from another file"}

    monkeypatch.setenv("collibra_password", "from a variable")
    monkeypatch.setenv("collibra_username", "robot")
    monkeypatch.setenv("alation_token", "not for this catalog")
    [integration] = cli("import-config", "--json").json()["integrations"]
    assert (integration["config"]["username"], secrets()) == ("robot", {"password": "from a variable"})


def test_alations_files_take_the_token_from_the_environment(cli, write, monkeypatch):
    write("config.yaml", okera.ALATION_CONFIG)
    write("objects.yaml", okera.OBJECTS)
    monkeypatch.setenv("alation_token", "from-a-variable")

    [integration] = cli("import-config", "--json").json()["integrations"]

    assert integration["config"]["scope"] == [{"ds_id": 7, "schemas": ["sales"], "tables": []}]
    assert secrets() == {"auth_token": "from-a-variable"}


def test_a_recipe_is_imported_and_a_broken_one_is_refused_by_line(cli, api, write):
    broken = cli("import-config", write("recipe.yml", okera.RECIPE + "\tmode: SYNC\n"))
    assert (broken.code, "recipe.yml, line 4" in broken.err, api.list("catalog-integrations")) == (1, True, [])

    dry = cli("import-config", "--dry-run", write("recipe.yml", okera.RECIPE))
    assert ('datahub auth_token: null -> "(a secret)"' in dry.out, api.list("catalog-integrations")) == (True, [])

    assert cli("import-config", write("recipe.yml", okera.RECIPE)).code == 0
    assert secrets() == {"auth_token": "datahub-token"}


def test_a_recipes_variables_come_from_the_commands_environment(cli, api, write, collibra, monkeypatch):
    text = """
source: {type: postgres, config: {password: "${PG_PASSWORD}"}}
sink:
  type: datahub-rest
  config:
    server: ${GMS_URL}
    token: $GMS_TOKEN
    mode: ${GMS_MODE:-async}
    extra_headers: {X-Key: "pa$PG_PASSWORD"}
"""
    unset = cli("import-config", recipe := write("recipe.yml", text))
    assert (unset.code, "no value was given for GMS_URL" in unset.err) == (1, True)

    values = {"GMS_URL": collibra.url, "GMS_TOKEN": "a: ${b} #c"}
    for name, value in (values | {"PG_PASSWORD": "of the source"}).items():
        monkeypatch.setenv(name, value)
    [integration] = cli("import-config", recipe, "--json").json()["integrations"]

    assert (integration["endpoint"], integration["config"]["mode"]) == (collibra.url, "ASYNC")
    assert secrets() == {"auth_token": "a: ${b} #c", "extra_headers": {"X-Key": "pa$PG_PASSWORD"}}
    assert recipes.variables_of([LocalFile(recipe)]) == values


def test_a_file_in_another_encoding_is_refused_with_the_fix(cli, api, write, monkeypatch):
    config = cli("import-config", write("config.yaml", f"# Café\n{okera.COLLIBRA_CONFIG}", "cp1252"))
    monkeypatch.setenv("collibra_password_file", str(write("secret.txt", "hunter2", "utf-16")))
    password = cli("import-config", write("config.yaml", okera.COLLIBRA_CONFIG))

    assert (config.code, "config.yaml, line 1" in config.err, "Save it as UTF-8" in config.err) == (1, True, True)
    assert (password.code, "secret.txt" in password.err, "Save it as UTF-8" in password.err) == (1, True, True)
    assert api.list("catalog-integrations") == []


def test_a_file_that_only_the_hub_can_parse_is_imported_with_a_warning(cli, write):
    done = cli("import-config", write("recipe.yml", okera.RECIPE.replace("}\n", "}\t# a tab\n")))

    assert (done.code, secrets()) == (0, {"auth_token": "datahub-token"})
    assert "recipe.yml could not be parsed here" in done.err


@pytest.fixture
def imported(cli, write, collibra, worker, monkeypatch):
    collibra.add_table("sales.orders", ["id"], Sensitivity="Internal")
    assert cli("import-config", write("config.yaml", okera.COLLIBRA_CONFIG), write("a.yaml", okera.ASSETS)).code == 0
    while_waiting(monkeypatch, worker.settle)


def test_sync_prints_the_summary_and_saves_both_logs(cli, api, imported):
    dry = cli("sync", "collibra", "--dry-run")
    assert (dry.code, dry.out.splitlines()[0], api.list("assets")) == (0, "created: sales.orders", [])

    done = cli("sync", "collibra", "--direction", "inbound", "--log-directory", "logs/today")

    assert done.code == 0
    assert ("Tables in Collibra: 1\n" in done.out, "Tables in the hub" in done.out) == (True, False)
    assert "collibra inbound run succeeded: 1 seen, 1 created, 0 updated" in done.out
    assert "created: sales.orders" in Path("logs/today/collibra_output.log").read_text()
    assert "DEBUG GET /rest/2.0/assets" in Path("logs/today/collibra_activity.log").read_text()
    run = cli("sync", "collibra", "--direction=outbound", "--json").json()
    assert (run["direction"], run["counts"]["unchanged"]) == ("outbound", 1)


def test_sync_shortens_a_long_list_of_changes_except_in_a_dry_run(cli, imported, collibra, monkeypatch):
    monkeypatch.setattr(sync, "MOST_CHANGE_LINES", 1)
    collibra.add_table("sales.refunds")

    dry, done = cli("sync", "collibra", "--dry-run"), cli("sync", "collibra")

    assert (dry.out.count("created: sales."), done.out.count("created: sales.")) == (2, 1)
    assert "more lines in collibra_output.log" in done.out


def test_sync_fails_unless_the_run_succeeded(cli, api, imported, collibra, monkeypatch):
    assert "It has: collibra." in cli("sync", "alation").err
    assert "cannot be saved" in cli("sync", "collibra", "--log-directory", "config.yaml").err

    collibra.domains.clear()
    partial = cli("sync", "collibra")
    assert (partial.code, "run partial" in partial.out, "has no domain" in partial.err) == (1, True, True)

    collibra.fail(401, times=math.inf)
    failed = cli("sync", "collibra")
    assert (failed.code, "run failed" in failed.out, "rejected the token" in failed.err) == (1, True, True)

    assert "did not end within 0 s" in cli("sync", "collibra", "--timeout=0").err
    while_waiting(monkeypatch, lambda: CatalogIntegration.objects.update(enabled=False))
    paused = cli("sync", "collibra")
    assert (paused.code, "was paused" in paused.err) == (1, True)


def test_both_work_from_the_one_file_client_with_the_standard_library_alone(
    cli, api, write, worker, collibra, bare_python
):
    collibra.add_table("sales.orders")
    write("config.yaml", okera.COLLIBRA_CONFIG)
    write("assets.yaml", okera.ASSETS)
    Path("hub.pyz").write_bytes(client_archive())
    command, environment = [*bare_python, "hub.pyz"], os.environ | {"collibra_password": collibra.password}

    subprocess.run([*command, "import-config"], env=environment, check=True, capture_output=True)
    with subprocess.Popen([*command, "sync", "collibra"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as syncing:
        assert b"Waiting for a worker" in syncing.stderr.readline()
        worker.settle()
        assert b"1 created" in syncing.communicate()[0]
    assert syncing.returncode == 0
