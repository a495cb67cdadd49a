"""Okera's files, through the API and the admin's form."""

import os
import re
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from integrations.models import CatalogIntegration
from tests.standins.collibra.model import PEOPLE, REGULATIONS, SALES, SENSITIVITY
from tests.support import okera

SAMPLES = os.environ.get("CATALOG_HUB_TEST_SAMPLES")
ENDPOINT = "http://127.0.0.1:9"  # importing sends nothing
CONFIG = okera.COLLIBRA_CONFIG


def uploads(*texts):
    return [
        SimpleUploadedFile(f"file{number}.yaml", text.replace("ENDPOINT", ENDPOINT).encode())
        for number, text in enumerate(texts, start=1)
    ]


def send(api, *texts, **fields):
    return api.client.post(f"{api.base}catalog-integrations/import", {"files": uploads(*texts), **fields})


def confirmation(page):
    return {"confirmed": re.search(r'name="confirmed"\s+value="(\w+)"', page)[1]}


def test_collibras_files_become_its_settings_and_a_second_import_updates_them(api, warehouse):
    reply = send(api, okera.ASSETS, "\ufeff" + CONFIG.replace("\n", "\r\n"))

    [integration] = reply.json()["integrations"]
    assert (reply.status_code, integration["endpoint"], integration["secrets_set"]) == (201, ENDPOINT, ["password"])
    assert integration["config"] == {
        "username": "sync",
        "logging_level": "debug",
        "sync_descriptions": True,
        "full_name_prefixes": ["Main Warehouse"],
        "mapped_statuses": {"statuses": ["Accepted", "Under Review"], "namespace": "collibra_status"},
        "mapped_attributes": [
            {"name": "Sensitivity", "id": SENSITIVITY, "namespace": "sensitivity", "prioritize_column_attribute": True},
            {"name": "Regulations", "id": REGULATIONS, "namespace": "regulation", "prioritize_column_attribute": False},
        ],
        "scope": [
            {"domain_id": SALES, "datasource": "warehouse", "databases": ["sales"], "tables": []},
            {
                "domain_id": PEOPLE,
                "datasource": "warehouse",
                "databases": [],
                "tables": ["Main Warehouse.crm.customers"],
            },
        ],
    }
    assert [each.split()[1] for each in reply.json()["warnings"]] == ["okera_host", "okera_token", "log_directory"]
    assert not any(secret in reply.content for secret in (b"okera-secret", b"correct horse"))

    api.change(f"catalog-integrations/{integration['id']}", config={"export_hourly": True})
    again = send(api, CONFIG, okera.ASSETS.replace("[sales]", "[]"))
    [updated] = again.json()["integrations"]
    assert (again.status_code, updated["id"], updated["config"]["export_hourly"]) == (200, integration["id"], True)
    assert "covers nothing" in again.json()["warnings"][-1]


def test_the_server_opens_no_path_that_a_file_names(api, warehouse, tmp_path):
    (tmp_path / "password").write_text("from the disk")
    (tmp_path / "assets.yaml").write_text(okera.ASSETS)
    config = CONFIG.replace('"correct horse"', "").replace("conf/", f"{tmp_path}/")

    reply = send(api, config.replace("password_file:", f"password_file: {tmp_path}/password")).json()

    [integration] = reply["integrations"]
    assert (integration["secrets_set"], "scope" in integration["config"]) == ([], False)
    assert any("collibra_password_file was ignored" in each for each in reply["warnings"])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([CONFIG, "communities:\n  - a: b\n c: d"], "file2.yaml, line 3"),
        ([CONFIG, "communities: [{domains: [{databases: [sales]}]}]"], "domains, entry 1: id is required"),
        ([CONFIG.replace("sync_descriptions: True", "sync_descriptions: maybe")], "must be True or False"),
        ([okera.ALATION_CONFIG, CONFIG.replace('"regulation"', '"a b"')], "namespace"),
        (['sink: {type: datahub-rest, config: {server: "${GMS}"}}'], "never expands"),
        (["name: something else"], "No settings were found"),
        ([], "Send from 1 to 10 files"),
    ],
)
def test_a_fault_is_named_and_nothing_is_saved(api, warehouse, texts, expected):
    reply = send(api, *texts)

    assert (reply.status_code, expected in reply.content.decode()) == (400, True), reply.content
    assert not CatalogIntegration.objects.exists()


def test_among_several_datasources_one_must_be_named_and_only_admins_import(api, warehouse):
    lake = api.create("datasources", name="lake", type="hive")
    assert "datasource" in send(api, CONFIG, okera.ASSETS).json()
    assert send(api.as_role("reporter"), CONFIG, okera.ASSETS, datasource="lake").status_code == 403

    [integration] = send(api, CONFIG, okera.ASSETS, datasource=lake["id"]).json()["integrations"]

    assert {entry["datasource"] for entry in integration["config"]["scope"]} == {"lake"}


def test_the_admins_form_imports_and_shows_faults_and_warnings_as_text(api, warehouse):
    page, admin = f"{api.organization.admin_path}import-config/", api.signed_in("technical_admin")
    assert api.signed_in("reporter").post(page, {"files": uploads(okera.RECIPE)}).status_code == 403

    broken = admin.post(page, {"files": uploads(okera.RECIPE, "a: b: c")}).content.decode()
    assert ("Nothing was changed" in broken, "file2.yaml, line 1" in broken) == (True, True)
    texts = (okera.RECIPE, CONFIG + "<b>odd: 1\n", okera.ASSETS)
    shown = admin.post(page, {"files": uploads(*texts), "datasource": "warehouse"}).text
    assert (shown.count("would be added"), "correct horse" in shown) == (2, False)
    other = admin.post(page, {"files": uploads(okera.RECIPE), **confirmation(shown)}).text
    assert ("have changed since you looked" in other, api.list("catalog-integrations")) == (True, [])
    done = admin.post(page, {"files": uploads(*texts), "datasource": "warehouse", **confirmation(shown)}).text

    assert sorted(each["kind"] for each in api.list("catalog-integrations")) == ["collibra", "datahub"]
    assert (done.count("was added"), "&lt;b&gt;odd is not a known key" in done) == (2, True)


def test_the_admins_form_asks_for_a_recipes_variables_before_it_imports(api, monkeypatch):
    monkeypatch.setenv("GMS", ENDPOINT)
    page, admin = f"{api.organization.admin_path}import-config/", api.signed_in("technical_admin")
    recipe = """
source: {type: postgres, config: {password: "${PG_PASSWORD}"}}
sink: {type: datahub-rest, config: {server: "${GMS}", token: "${TOKEN}", mode: "${MODE:-sync}"}}
"""

    def post(confirming=None, **values):
        typed = {f"variable-{name}": value for name, value in values.items()}
        return admin.post(page, {"files": uploads(recipe), **typed, **(confirming or {})}).content.decode()

    asked = re.findall(r'type="(\w+)" name="variable-(\w+)"', post())
    assert asked == [("text", "GMS"), ("password", "TOKEN"), ("text", "MODE")]
    refused = post(GMS="", TOKEN="typed", MODE="")
    assert ("no value was given for GMS" in refused, 'value="typed"' in refused) == (True, True)
    assert not CatalogIntegration.objects.exists()

    values = {"GMS": ENDPOINT, "TOKEN": "typed", "MODE": ""}
    done = post(confirmation(post(**values)), **values)

    saved = CatalogIntegration.objects.get()
    assert (saved.endpoint, saved.config["mode"]) == (ENDPOINT, "SYNC")
    assert (saved.unseal("sealed_secrets"), 'value="typed"' in done) == ({"auth_token": "typed"}, False)


OTHER = "http://127.0.0.1:10"
KAFKA = "sink: {type: datahub-kafka, config: {connection: %s}}"


def stored():
    integration = CatalogIntegration.objects.get()
    return integration.endpoint, integration.config, integration.unseal("sealed_secrets")


def rest_recipe(server, rest=""):
    return f"sink: {{type: datahub-rest, config: {{server: '{server}', {rest}}}}}"


def test_a_dry_run_lists_old_and_new_values_but_no_secret(api):
    send(api, rest_recipe(ENDPOINT, "token: first-token, mode: SYNC"))
    before = stored()

    reply = send(api, rest_recipe(OTHER, "token: second-token, mode: ASYNC"), dry_run="true")

    assert [(each["setting"], each["old"], each["new"]) for each in reply.json()["changes"]] == [
        ("endpoint", ENDPOINT, OTHER),
        ("config.mode", "SYNC", "ASYNC"),
        ("auth_token", "(a secret)", "(another secret)"),
    ]
    assert (reply.status_code, stored(), "-token" in reply.text) == (200, before, False)


@pytest.mark.parametrize(
    "recipe",
    [
        rest_recipe(OTHER),
        rest_recipe(OTHER, "token: '${UNSET}'"),
        rest_recipe(OTHER, "extra_headers: {X-Team: data}"),
        KAFKA % f"{{bootstrap: '127.0.0.1:9', schema_registry_url: '{OTHER}/schema-registry/api'}}",
    ],
)
def test_a_recipe_for_another_server_is_refused_unless_it_brings_credentials(api, recipe):
    send(api, rest_recipe(ENDPOINT, "token: first"))
    before = stored()

    reply = send(api, recipe)

    assert (reply.status_code, stored()) == (400, before)
    assert f"auth_token to {OTHER} instead of {ENDPOINT}" in reply.text


def test_the_old_servers_secrets_stay_for_the_same_server_and_go_for_another(api):
    send(api, rest_recipe(ENDPOINT, "token: first, extra_headers: {X-Key: secret}"))
    assert send(api, rest_recipe(f"{ENDPOINT}/api/gms")).status_code == 200
    assert stored()[2] == {"auth_token": "first", "extra_headers": {"X-Key": "secret"}}

    reply = send(api, rest_recipe(OTHER, "token: second, extra_headers: {X-Team: data}"))

    assert stored()[2] == {"auth_token": "second", "extra_headers": {"X-Team": "data"}}
    assert f"Removed the stored extra_headers of {ENDPOINT}" in reply.text


@pytest.mark.parametrize("moved", ["bootstrap: '127.0.0.1:10'", f"schema_registry_url: '{OTHER}'"])
def test_kafkas_credentials_do_not_follow_a_recipe_to_another_broker_or_registry(api, moved):
    secrets = {"kafka_sasl_password": "first", "schema_registry_token": "second"}
    config = {"transport": "kafka", "kafka": {"connection": {"bootstrap": "127.0.0.1:9"}}}
    api.create("catalog-integrations", kind="datahub", endpoint=ENDPOINT, config=config, secrets=secrets)

    assert "127.0.0.1:10 instead of " in send(api, KAFKA % f"{{{moved}}}").json()["files"][0]


def test_a_token_does_not_reach_another_server_by_way_of_lite(api):
    send(api, rest_recipe(ENDPOINT, "token: first"))
    assert send(api, "sink: {type: datahub-lite}").status_code == 200

    assert send(api, rest_recipe(OTHER)).status_code == 400


def test_collibras_password_does_not_follow_a_file_to_another_host(api, warehouse):
    send(api, CONFIG, okera.ASSETS)

    reply = send(api, CONFIG.replace('"correct horse"', "").replace("ENDPOINT", OTHER), okera.ASSETS)

    assert f"password to {OTHER} instead of {ENDPOINT}" in reply.json()["files"][0]


def test_alations_token_does_not_follow_a_file_to_another_host(api, warehouse):
    assert send(api, okera.ALATION_CONFIG, okera.OBJECTS).status_code == 201
    before, moved = stored(), okera.ALATION_CONFIG.replace("ENDPOINT", OTHER)

    reply = send(api, moved.replace("from-the-file", ""), okera.OBJECTS)

    assert f"auth_token to {OTHER} instead of {ENDPOINT}" in reply.json()["files"][0]
    assert stored() == before
    assert send(api, moved.replace("from-the-file", "its-own"), okera.OBJECTS).status_code == 200
    assert stored()[2] == {"auth_token": "its-own"}


def test_kafkas_client_secret_does_not_follow_a_recipe_to_another_token_endpoint(api):
    def recipe(server, **more):
        oauth = {"method": "oidc", "client.id": "hub", "token.endpoint.url": f"{server}/token", **more}
        options = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"}
        options |= {f"sasl.oauthbearer.{name}": value for name, value in oauth.items()}
        return KAFKA % {"bootstrap": "127.0.0.1:9", "schema_registry_url": ENDPOINT, "producer_config": options}

    assert send(api, recipe(ENDPOINT, **{"client.secret": "first"})).status_code == 201
    before = stored()

    reply = send(api, recipe(OTHER))

    assert f"kafka_oauth_client_secret to {OTHER} instead of {ENDPOINT}" in reply.json()["files"][0]
    assert stored() == before
    assert send(api, recipe(OTHER, **{"client.secret": "second"})).status_code == 200
    assert stored()[2] == {"kafka_oauth_client_secret": "second"}


def test_the_form_says_that_credentials_follow_an_edited_endpoint(api, datahub_integration):
    page = api.signed_in().get(f"/o/acme/admin/integrations/catalogintegration/{datahub_integration['id']}/change/")
    assert "the stored credentials are sent to the new address" in page.text


@pytest.mark.skipif(not SAMPLES, reason="Set CATALOG_HUB_TEST_SAMPLES to a folder of sample cases.")
@pytest.mark.parametrize("kind", ["collibra", "alation"])
def test_the_sample_files_import(api, warehouse, kind):
    paths = Path(SAMPLES, "okera", kind).glob("*.yaml")
    texts = [re.sub(r"https://[\w.:]+", ENDPOINT, path.read_text()) for path in paths]  # saving looks a host up

    [integration] = send(api, *texts).json()["integrations"]

    assert (integration["kind"], len(integration["config"]["scope"])) == (kind, 2)
