import pytest


@pytest.fixture
def check(api, connect):
    connect()

    def check(*tables, **options):
        """For each table, each check's finding."""
        datasets = [each if isinstance(each, dict) else {"datasource": "warehouse", "table": each} for each in tables]
        response = api.post("catalog-checks", {"catalog": "alation", "datasets": datasets, **options})
        assert response.status_code == 200, response.content
        return [{each["check"]: each for each in dataset["findings"]} for dataset in response.json()["datasets"]]

    return check


def failed(findings):
    return {check: each["reason"] for check, each in findings.items() if each["outcome"] == "failed"}


@pytest.mark.parametrize("others", [0, 12])
def test_the_gate_hears_of_existence_deprecation_and_any_tools_health(alation, check, others):
    fine, old, _ = (alation.add_table(f"SALES.{name}", {"id": "int"}) for name in ("FINE", "OLD", "BAD"))
    alation.flag(fine, "WARNING", "Slow")
    alation.add_value(fine, "WARNING")
    alation.flag(old, "DEPRECATION", "<p>Use fine</p>")
    alation.add_value(alation.column("sales.bad.id"), "ALERT")
    more = [{"id": str(alation.add_table(f"sales.t{number}")["id"])} for number in range(others)]

    found = [failed(each) for each in check("sales.fine", "sales.old", "sales.bad", "sales.absent", *more)]

    assert [list(each) for each in found[:4]] == [[], ["deprecation"], ["assertion"], ["exists"]]
    assert "Use fine" in found[1]["deprecation"]
    assert "Nulls of id" in found[2]["assertion"]
    assert len(alation.requests) < 9
    assert not alation.writes()


def test_what_alation_does_not_know_or_will_not_say_is_no_pass(alation, check):
    alation.add_value(alation.add_table(), "GOOD")
    alation.fail(403, route="/flag/")

    [findings] = check("shop.public.orders", max_age={"value": 6, "unit": "hours"})

    assert failed(findings).keys() == {"age", "deprecation"}
    assert "cannot answer" in findings["age"]["reason"]
