"""The migrations that remove the credentials which release 0.1.0 stored."""

import json
from importlib import import_module

from django.apps import apps

from integrations.gate.models import GateLog
from tenants.quality.models import ValidationResult
from tenants.schemas import inside

SIGNED = "abfss://lake@shop.dfs.core.windows.net/orders?sv=2024&sig=SECRET"
KEYED = "s3a://KEY:SECRET@lake/orders"


def verdict_on(name, id):
    finding = {"outcome": "failed", "message": f"DataHub has no dataset {id} for {name}."}
    return {"dataset": name, "id": id, "url": f"http://datahub/{id}", "passed": False, "findings": [finding]}


def test_the_gates_log_loses_its_keys_and_nothing_else(api):
    plain = verdict_on("s3://lake/day=1", "urn:lake/day=1")
    datasets = [verdict_on(SIGNED, "urn:lake/orders?sv=2024&sig=SECRET"), plain]
    logs = GateLog.objects.bulk_create(
        GateLog(organization=api.organization, **fields)
        for fields in (
            {"names": f"{SIGNED}\ns3://lake/day=1", "datasets": datasets},
            {"names": KEYED, "error": "datasets.0.file: Names no bucket."},
            {"error": f"Cannot read {KEYED} at all."},
        )
    )

    import_module("integrations.gate.migrations.0002_tries_and_credentials").remove_credentials(apps, None)

    assert "SECRET" not in json.dumps(list(GateLog.objects.values_list("names", "datasets", "error")))
    answered, refused, unread = (GateLog.objects.get(id=log.id) for log in logs)
    assert answered.names.split() == [SIGNED.partition("?")[0], "s3://lake/day=1"]
    assert [each["dataset"] for each in answered.datasets] == answered.names.split()
    assert answered.datasets[1] == plain
    assert (refused.names, unread.error) == ("s3a://lake/orders", "Cannot read s3a://lake/orders at all.")


def test_results_links_lose_their_credentials_and_nothing_else(api, warehouse):
    links = {
        "https://kim:SECRET@ci.example/runs/1?token=SECRET&tab=log": "https://ci.example/runs/1?tab=log",
        "https://ci.example/runs?id=2": "https://ci.example/runs?id=2",
    }
    for stored in links:
        id = api.record()["id"]
        with inside(api.organization):
            ValidationResult.objects.filter(id=id).update(url=stored)

    with inside(api.organization):
        import_module("tenants.quality.migrations.0004_retirements_uploads_and_shares").remove_credentials(apps, None)

    assert {result["url"] for result in api.list("validation-results")} == set(links.values())
