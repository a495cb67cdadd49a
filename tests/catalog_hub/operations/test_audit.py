from catalog_hub.operations.models import AuditEntry


def told(api, **filters):
    return [(each["action"], each["changes"]) for each in reversed(api.list("audit-log", **filters))]


def test_an_integration_is_followed_from_creation_to_deletion(api, datahub, datahub_integration):
    path = f"catalog-integrations/{datahub_integration['id']}"
    api.change(path, enabled=False, config={"timeout_sec": 5}, auth_token="second-token")
    api.change(path, auth_token="second-token")
    assert api.patch(path, {"config": {"timeout_sec": "long"}}).status_code == 400
    api.delete(path)

    created = {"endpoint": {"from": None, "to": datahub.url}, "enabled": {"from": None, "to": True}}
    changed = {"enabled": {"from": True, "to": False}, "config.timeout_sec": {"from": None, "to": 5}}
    assert told(api, subject="integration") == [
        ("created", created | {"auth_token": "set"}),
        ("changed", changed | {"auth_token": "changed"}),
        ("deleted", {}),
    ]
    newest = api.list("audit-log")[0]
    assert (newest["actor"], newest["via"]) == (f"super_admin ({api.token[:12]})", "api")
    assert (newest["subject_id"], newest["subject_name"]) == (datahub_integration["id"], "DataHub")


def test_the_admin_and_the_api_are_recorded_alike(api):
    admin = api.signed_in()
    member = api.create("members", email="kim@acme.example", role="viewer")
    admin.post(f"/o/acme/admin/tenants/membership/{member['id']}/change/", {"role": "reporter"})
    admin.post(f"/o/acme/admin/tenants/membership/{member['id']}/delete/", {"post": "yes"})

    entries = api.list("audit-log", subject_id=member["id"])[::-1]
    assert [(each["action"], each["via"]) for each in entries] == [
        ("created", "api"),
        ("changed", "admin"),
        ("deleted", "admin"),
    ]
    assert entries[1]["actor"] == "super_admin@acme.example"
    assert "viewer → reporter" in admin.get("/o/acme/admin/operations/auditentry/").text


def test_no_secret_is_recorded(api, datahub):
    secrets = {"extra_headers": {"X-Key": "header-secret"}}
    api.create("catalog-integrations", kind="datahub", endpoint=datahub.url, auth_token="first-token", secrets=secrets)
    token = api.create("api-tokens", name="Airflow", role="reporter")["token"]

    everything = str(list(AuditEntry.objects.values()))
    assert "extra_headers" in everything
    assert [each for each in ("first-token", "header-secret", token, api.token) if each in everything] == []


def test_each_reader_sees_only_what_is_theirs_to_manage(api, other_api, datahub_integration):
    assert {each["subject"] for each in api.list("audit-log")} == {"token", "integration"}
    assert {each["subject"] for each in api.as_role("technical_admin").list("audit-log")} == {"integration"}
    assert {each["subject"] for each in other_api.list("audit-log")} == {"token"}


def test_names_stay_text_on_the_page(api):
    api.create("api-tokens", name="<script>alert(1)</script>", role="viewer")
    page = api.signed_in().get("/o/acme/admin/operations/auditentry/").text
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert(1)" not in page


def test_the_admin_writes_times_out_in_utc(api):
    api.create("api-tokens", name="Job", role="viewer", expires_at="2999-03-01T09:04:45+01:00")

    assert "2999-03-01 08:04:45 UTC" in api.signed_in().get("/o/acme/admin/tenants/apitoken/").text
