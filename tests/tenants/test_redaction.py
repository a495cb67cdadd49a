import pytest

from integrations.gate.models import GateLog
from tenants.redaction import address_without_credentials, link_without_credentials


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("https://kim:hunter2@ci.example/run/1", "https://ci.example/run/1"),
        ("https://kim@acme.example:p@ss@ci.example:8443/run", "https://ci.example:8443/run"),
        ("https://kim:a/b#c@ci.example/run", "https://ci.example/run"),
        ("https://kim:1234@ci.example", "https://ci.example"),
        ("https://ghp_abc@ci.example/run", "https://ci.example/run"),
        ("https://ci.example/run?private_token=abc&tab=2&sig=a%2F#top", "https://ci.example/run?tab=2#top"),
        ("https://ci.example/run?X-Amz-Credential=a&X-Amz-Signature=b", "https://ci.example/run"),
        ("https://ci.example/run#access_token=abc", "https://ci.example/run"),
        ("https://ci.example:8080/runs/kim@acme.example?key=orders&design=1#", None),
        ("https://[::1]:8080/runs?by=kim@acme.example&at=10:00", None),
    ],
)
def test_a_link_loses_its_credentials_and_nothing_else(sent, kept):
    assert link_without_credentials(sent) == (kept or sent)


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("s3a://KEY:SECRET@lake/a.csv", "s3a://lake/a.csv"),
        ("s3a://KEY:12/SE+C/RET@lake/a@b.csv", "s3a://lake/a@b.csv"),
        ("s3://lake/a.csv?AWSAccessKeyId=KEY&Expires=1&Signature=x", "s3://lake/a.csv"),
        ("abfss://raw@acme.example/a?.csv?sv=2024&sp=r&sig=x", "abfss://raw@acme.example/a?.csv"),
        ("hdfs://kim:hunter2@node:8020/a.csv", "hdfs://node:8020/a.csv"),
        ("hdfs://node:8020/at=10:00/a@b.csv", None),
        ("s3://lake/what?day=1/10:00@b#2", None),
    ],
)
def test_a_files_address_loses_its_keys_and_nothing_else(sent, kept):
    assert address_without_credentials(sent) == (kept or sent)


def test_a_result_is_taken_without_the_password_in_its_url(api, warehouse, datahub, datahub_integration, worker):
    datahub.add_dataset("shop.public.orders")
    url = "https://kim:hunter2@ci.example/run/1"

    assert api.record(url=url)["url"] == "https://ci.example/run/1"
    worker.drain()

    sent = str(vars(datahub.store))
    assert ("https://ci.example/run/1" in sent, "hunter2" in sent) == (True, False)


def test_a_check_is_answered_and_logged_without_the_keys_in_its_addresses(api, datahub, datahub_integration):
    datahub.add_dataset("lake/a.csv", "s3")
    files = ["s3a://KEY:hunter/2@lake/a.csv", {"file": "s3://lake/a.csv?sv=1&sig=hunter2"}]

    assert api.post("catalog-checks", {"datasets": files}).json()["passed"]
    for unreadable in ("https://acme.example/a.csv?sig=hunter2", "jdbc:postgresql://kim:hunter2@db/shop"):
        assert api.post("catalog-checks", {"datasets": [unreadable]}).status_code == 400

    assert GateLog.objects.count() == 3
    assert "hunter" not in str(list(GateLog.objects.values()))
