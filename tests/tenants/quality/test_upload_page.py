from tenants.quality.upload_reports import in_the_forms_words
from tests.support.result_files import as_bytes, expectation, gx_validation, uploads

MARKUP = "<img src=x onerror=alert(1)>"


def send(api, *files, role="reporter", **fields):
    form = {"files": uploads(files), "datasource": "warehouse", **fields}
    return api.signed_in(role).post(f"{api.organization.admin_path}upload/", form, follow=True)


def test_a_dry_run_an_upload_and_a_repeat_each_say_what_happened(api, warehouse):
    file = gx_validation(expectation(success=False), table=MARKUP, suite=MARKUP)

    assert "Dry run: nothing was stored" in send(api, file, dry_run="").text
    assert api.list("assets") == []

    page = send(api, file, database="shop").text
    asset = api.asset(f"shop.raw.{MARKUP}")
    assert asset["status"] == "failed"
    assert f"assets/dataasset/{asset['id']}/change/" in page
    assert MARKUP not in page

    assert "nothing changed" in send(api, file).text


def test_a_report_has_its_own_address_and_names_each_table_once_with_its_failures(api, warehouse):
    failing = gx_validation(expectation(success=False), suite="Strict")

    [(address, _)] = send(api, failing, gx_validation(table="ORDERS", suite="Lax"), database="shop").redirect_chain

    page = api.signed_in("viewer").get(address).text
    [result] = api.list("validation-results", status="failed")
    assert page.count(f"dataasset/{result['asset']['id']}/change/") == 1
    assert f"<strong>{result['checks'][0]['name']}</strong> failed" in page
    assert address in api.signed_in().get(f"{api.organization.admin_path}upload/").text


def test_the_page_speaks_of_its_fields_and_leaves_a_tools_flags_alone():
    for message, worded in {
        "Say which with --asset NAME (the field `asset`), or --env.": "Say which with “Asset”, or “Env”.",
        "It is from a run with --sample or --schema-only.": "It is from a run with --sample or --schema-only.",
        "If it no longer applies, run: catalog-hub retire a:b c --env DEV": "If it no longer applies, retire it on the "
        "table's page.",
    }.items():
        assert in_the_forms_words(message) == worded


def test_in_a_browser_a_chosen_file_stays_chosen_from_the_dry_run_to_the_upload(api, warehouse, hub_url, browser):
    session = browser.chromium.new_context()
    cookies = api.signed_in().cookies
    session.add_cookies([{"name": name, "value": cookie.value, "url": hub_url} for name, cookie in cookies.items()])
    page = session.new_page()
    page.set_default_timeout(60_000)
    page.goto(f"{hub_url}{api.organization.admin_path}upload/")

    file = {"name": "result.json", "mimeType": "application/json", "buffer": as_bytes(gx_validation())}
    page.set_input_files("[name=files]", file)
    assert page.input_value("[name=env]") == ""
    page.get_by_role("button", name="Dry run").click()
    page.get_by_role("heading", name="Dry run: nothing was stored").wait_for()
    page.get_by_role("button", name="Upload", exact=True).click()
    page.get_by_role("heading", name="Stored", exact=True).wait_for()
    assert "/uploadreport/" in page.url
    session.close()

    assert api.asset("raw.orders")["status"] == "passed"


def test_a_refusal_is_shown_on_the_page(api, warehouse):
    assert "notes.txt is not JSON" in send(api, ("notes.txt", b"Some notes")).text
    assert "one or more result files" in send(api).text
    assert "Datasource: Select a valid choice" in send(api, gx_validation(), datasource="lake").text


def test_a_viewer_cannot_upload(api, warehouse):
    assert (send(api, gx_validation(), role="viewer").status_code, api.list("assets")) == (403, [])


def test_with_no_datasource_the_page_says_to_add_one(api):
    assert "there is none yet" in api.signed_in().get(f"{api.organization.admin_path}upload/").text
