import re

import pytest

from integrations.connectors import connectors
from integrations.connectors.base import Publisher, Verifier
from tests.standins.datahub.reads import dataset_urn

INTEGRATIONS, ASSETS = "integrations/catalogintegration/", "assets/dataasset/"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("kind", sorted(connectors()))
def test_a_kinds_form_has_its_own_settings_and_no_others(admin, kind):
    page = admin.page(f"{INTEGRATIONS}add/?kind={kind}")

    shown = set(re.findall(r'name="config__([a-z]\w*?)(?:__\w+)?"', page))
    assert shown | {"warnings_fail", "verify_badges"} == connectors()[kind].settings_class.model_fields.keys()
    assert ("warnings_fail" in shown) == issubclass(connectors()[kind], Publisher)
    assert ("verify_badges" in shown) == issubclass(connectors()[kind], Verifier)


def test_an_integration_is_added_with_only_what_was_typed(api, admin, datahub):
    page = admin.save(
        f"{INTEGRATIONS}add/?kind=datahub", endpoint=datahub.url, auth_token=datahub.token, config__timeout_sec="5"
    )

    [integration] = api.list("catalog-integrations")
    assert (integration["config"], integration["has_auth_token"], integration["enabled"]) == (
        {"timeout_sec": 5},
        True,
        True,
    )
    assert datahub.token not in page


def test_saving_an_untouched_form_changes_nothing_and_a_secret_can_be_removed(api, admin, datahub_integration):
    config = {"warnings_fail": True, "badge": "last_run", "retry_status_codes": [503], "lite": {"type": "sqlite"}}
    config["kafka"] = {"connection": {"bootstrap": "127.0.0.1:9", "producer_config": {"linger.ms": 5}}}
    before = api.change(f"catalog-integrations/{datahub_integration['id']}", config=config)
    path = f"{INTEGRATIONS}{before['id']}/change/"

    assert "was saved" in admin.save(path)
    assert api.integration(before) == before

    admin.save(path, forget="auth_token", config__badge="")
    assert (api.integration(before)["has_auth_token"], "badge" in api.integration(before)["config"]) == (False, False)


@pytest.mark.parametrize(("button", "fields", "left"), [("withdraw", {}, None), ("delete", {"post": "yes"}, "FAIL")])
def test_deleting_an_integration_counts_its_badges_and_offers_to_take_them_back(
    api, warehouse, datahub, datahub_integration, worker, button, fields, left
):
    urn, browser = datahub.add_dataset(), api.signed_in()
    path = f"/o/acme/admin/integrations/catalogintegration/{datahub_integration['id']}"
    api.record(checks={"id": "failed"})
    worker.drain()
    assert "It has 1 badge in DataHub" in browser.get(f"{path}/delete/").text

    browser.post(f"{path}/{button}/", fields)
    worker.drain()

    assert (datahub.health(urn), api.list("catalog-integrations")) == (left, [])
    assert "super_admin@acme.example" in [each["actor"] for each in api.list("audit-log")[:2]]


def test_the_form_refuses_what_the_api_refuses_and_sends_no_secret_back(api, admin):
    page = admin.save(
        f"{INTEGRATIONS}add/?kind=datahub",
        endpoint="http://127.0.0.2",
        auth_token="typed-token",
        secrets__client_key="",
    )

    assert "DATASOURCE_NETWORK_ALLOWLIST" in page
    assert "typed-token" not in page
    assert api.list("catalog-integrations") == []


def test_the_buttons_act_on_a_post_alone(api, admin, datahub_integration):
    path = f"{INTEGRATIONS}{datahub_integration['id']}/"
    assert admin.client.get(f"{admin.base}{path}pause/").status_code == 405

    assert "Connected to DataHub" in admin.post(f"{path}test/")
    admin.post(f"{path}pause/")
    assert "is paused. Resume it first." in admin.post(f"{path}sync/")
    admin.post(f"{path}resume/")
    assert "waiting for a worker" in admin.post(f"{path}sync/")


def test_a_run_offers_a_datasource_for_each_skipped_platform(api, admin, datahub, datahub_integration, worker):
    datahub.add_dataset("clicks", "kafka")
    run = worker.sync(api, datahub_integration)

    [link] = re.findall(
        r'href="[^"]*/admin/([^"]*)">Add datasource', admin.page(f"integrations/syncrun/{run['id']}/change/")
    )
    admin.save(link.replace("&amp;", "&"))

    assert [(each["name"], each["type"]) for each in api.list("datasources")] == [("kafka", "kafka")]
    assert "no_matching_datasource" in admin.page(f"integrations/syncrun/{run['id']}/output.log")


def test_what_a_catalog_owns_is_read_only_and_says_so(api, admin, warehouse, datahub, datahub_integration, worker):
    datahub.add_dataset(description="Theirs", tags=["PII"])
    worker.sync(api, datahub_integration)
    path = f"{ASSETS}{api.asset()['id']}/change/"

    assert "Read-only: this comes from DataHub" in admin.page(path)
    admin.save(path, description="Mine", legacy_suite_id="42")

    assert (api.asset()["description"], api.asset()["tags"], api.asset()["legacy_suite_id"]) == (
        "Theirs",
        ["PII"],
        "42",
    )


def test_a_page_left_open_does_not_undo_a_link_that_was_made_meanwhile(
    api, admin, warehouse, datahub, datahub_integration, worker
):
    path = f"{ASSETS}{api.create('assets', datasource='warehouse', name='shop.public.orders')['id']}/change/"
    stale = admin.form(path)
    datahub.add_dataset()
    worker.sync(api, datahub_integration)

    admin.post(path, **stale | {"legacy_suite_id": "42"})

    assert (api.asset()["external_urn"], api.asset()["legacy_suite_id"]) == ({"datahub": dataset_urn()}, "42")


def test_a_page_left_open_changes_only_what_was_edited_on_it(api, admin, warehouse, datahub_integration):
    token = api.create("api-tokens", name="Airflow", role="super_admin")
    asset = api.create("assets", datasource="warehouse", name="t", tags=["a", "b"], config={"team": "shop"})
    stricter = {"enabled": False, "config": {"warnings_fail": True, "retry_status_codes": [503]}}
    for page, route, row, meanwhile, edit in (
        (INTEGRATIONS, "catalog-integrations", datahub_integration, stricter, {"auth_token": "renewed"}),
        ("tenants/apitoken/", "api-tokens", token, {"role": "viewer"}, {"name": "Dagster"}),
        (ASSETS, "assets", asset, {"tags": ["pii"], "config": {"team": "risk"}}, {"legacy_suite_id": "42"}),
        ("assets/datasource/", "datasources", warehouse, {"config": {"env": "DEV"}}, {"name": "lake"}),
    ):
        path = f"{page}{row['id']}/change/"
        stale = admin.form(path)
        expected = api.change(f"{route}/{row['id']}", **meanwhile) | edit

        assert "errornote" not in admin.post(path, **stale | edit)

        stored = api.read(f"{route}/{row['id']}")
        names = (meanwhile | edit).keys() & stored.keys()
        assert {name: stored[name] for name in names} == {name: expected[name] for name in names}


def test_a_switch_is_turned_off_and_a_list_is_emptied(api, admin, warehouse, datahub_integration):
    api.change(f"catalog-integrations/{datahub_integration['id']}", config={"warnings_fail": True})
    asset = api.create("assets", datasource="warehouse", name="t", tags=["a", "b"], config={"team": "shop"})

    admin.save(f"{INTEGRATIONS}{datahub_integration['id']}/change/", config__warnings_fail="", enabled="")
    admin.save(f"{ASSETS}{asset['id']}/change/", tags="", config="")

    integration = api.integration(datahub_integration)
    assert (integration["enabled"], integration["config"]["warnings_fail"]) == (False, False)
    assert (api.asset("t")["tags"], api.asset("t")["config"]) == ([], {})


def test_a_refused_form_asks_for_its_secrets_again(admin, datahub_integration):
    path = f"{INTEGRATIONS}{datahub_integration['id']}/change/"
    typed = {"auth_token": "typed-secret", "secrets__client_key": "typed-secret"}

    for page, asked in (
        (admin.save(path, config__timeout_sec="0"), 0),
        (admin.save(path, config__timeout_sec="soon", **typed), 2),
        (admin.post(path, config__timeout_sec="0", **typed), 2),
        (admin.post("alerts/", emails="nobody", webhook_url="http://127.0.0.1/typed-secret"), 1),
    ):
        assert (page.count("Type it again."), "typed-secret" in page) == (asked, False)


def test_an_asset_is_added_linked_by_hand_and_deleted(api, admin, warehouse, datahub_integration):
    add = {"datasource": warehouse["id"], "name": "t", "tags": "a\r\n\r\nb", "config": '{"team": "shop"}'}
    assert "Not a dataset URN" in admin.save(f"{ASSETS}add/", **add, external_urn__datahub="t")
    admin.save(f"{ASSETS}add/", **add, external_urn__datahub=dataset_urn())
    asset = api.asset("t")
    assert (asset["tags"], asset["config"], asset["external_urn"]) == (
        ["a", "b"],
        {"team": "shop"},
        {"datahub": dataset_urn()},
    )

    asked = admin.client.get(f"{admin.base}assets/datasource/{warehouse['id']}/delete/", follow=True).text
    assert ("has 1 asset." in asked, "Are you sure" in asked) == (True, False)
    assert "has 1 asset." in admin.post(f"assets/datasource/{warehouse['id']}/delete/", post="yes")
    admin.post(f"{ASSETS}{asset['id']}/delete/", post="yes")
    assert api.list("assets") == []


def test_assets_are_searched_and_filtered(api, admin, warehouse, datahub_integration, worker):
    api.create(
        "assets", datasource="warehouse", name="shop.public.orders", tags=["gold"], owner_email="ops@example.com"
    )
    api.create("assets", datasource="warehouse", name="shop.public.refunds")
    api.record(checks={"id": "failed"})
    worker.drain()

    for query in ("q=ORDERS", "status__exact=failed", "tag=gold", "owner=ops@example.com", "badge=not_found"):
        page = admin.page(f"{ASSETS}?{query}")
        assert ("shop.public.orders" in page, "shop.public.refunds" in page) == (True, False), query


def test_the_overview_leads_to_a_first_badge_and_then_shows_trouble(api, admin, datahub, worker):
    assert "Three steps to a first badge" in admin.page("")

    api.create("datasources", name="warehouse", type="postgres")
    api.create("catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token=datahub.token)
    api.record(checks={"id": "failed"})
    worker.drain()
    datahub.token = "renewed"
    api.record("shop.public.refunds")
    worker.drain()

    page = admin.page("")
    assert "Three steps" not in page
    for text in ("needs attention", "rejected the token", "Failing now", "not in DataHub", "1 failed, 1 passed"):
        assert text in page


def test_the_overview_tells_of_a_partial_run_until_one_succeeds(
    api, admin, warehouse, datahub, datahub_integration, worker
):
    datahub.unreadable.add(datahub.add_dataset())
    worker.sync(api, datahub_integration)
    assert "The last inbound run was partial" in admin.page("")

    datahub.unreadable.clear()
    worker.sync(api, datahub_integration, dry_run=True)
    assert "The last inbound run was partial" in admin.page("")

    worker.sync(api, datahub_integration)
    assert "The last inbound run" not in admin.page("")


@pytest.mark.parametrize("role", ["super_admin", "viewer"])
def test_users_text_stays_text_on_every_page(api, admin_as, datahub, datahub_integration, worker, role):
    datasource = api.create("datasources", name=MARKUP, type="postgres", config={"database": MARKUP})
    datahub.add_dataset(MARKUP, description=MARKUP, tags=[MARKUP], domain=MARKUP, owners=[MARKUP])
    run = worker.sync(api, datahub_integration)
    datahub.fail(422, route="ingest", body={"message": MARKUP})
    check = {"rule_type": MARKUP, "column": MARKUP, "status": "failed", "message": MARKUP, "observed": MARKUP}
    result = api.create("validation-results", asset=api.asset(MARKUP)["id"], validation=MARKUP, checks=[check])
    worker.drain()

    paths = ["", ASSETS, f"{ASSETS}{result['asset']['id']}/change/", "assets/datasource/", "quality/validationresult/"]
    paths += [f"assets/datasource/{datasource['id']}/change/", f"quality/validationresult/{result['id']}/change/"]
    if role == "super_admin":
        paths += [
            "integrations/delivery/",
            f"integrations/delivery/{api.deliveries(datahub_integration)[0]['id']}/change/",
        ]
        paths += [f"{ASSETS}{result['asset']['id']}/delete/"]
        assert run["counts"]["created"] == 1
    admin = admin_as(role)
    for path in paths:
        page = admin.page(path)
        assert (MARKUP in page, "&lt;img src=x" in page) == (False, True), path


def test_a_token_is_shown_once_and_a_member_gets_a_link(api, admin):
    [token] = re.findall(r'id="token">([^<]+)', admin.save("tenants/apitoken/add/", name="Airflow", days="30"))
    assert api.client.get("/api/v1/me", headers={"Authorization": f"Bearer {token}"}).json()["role"] == "reporter"
    assert token not in admin.page("tenants/apitoken/")

    assert "/invitations/" in admin.save("tenants/membership/add/", email="new@example.com")
    assert "member already" in admin.save("tenants/membership/add/", email="NEW@example.com")


def test_an_empty_list_speaks_of_filters_only_if_one_is_set(admin):
    empty, searched = admin.page("assets/dataasset/"), admin.page("assets/dataasset/?q=orders")

    assert ("There are no assets to show." in empty, "Clear the search" in empty) == (True, False)
    assert ("No assets match." in searched, "Clear the search" in searched) == (True, True)


def test_a_delete_page_says_what_goes_with_it(api, admin, warehouse):
    api.record()
    path = f"assets/dataasset/{api.asset()['id']}/delete/"

    page = admin.page(path)

    assert ("Its results (1) go with it" in page, "Summary" in page) == (True, False)
