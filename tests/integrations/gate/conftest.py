import pytest


@pytest.fixture
def check(api):
    """The reply to a check that could be made."""

    def ask(*datasets, **options):
        response = api.post("catalog-checks", {"datasets": datasets, **options})
        assert response.status_code == 200, response.content
        return response.json()

    return ask


@pytest.fixture
def findings(check):
    """Those of one dataset: each check's outcome and reason, as one text."""

    def ask(dataset="warehouse:shop.public.orders", **options):
        reply = check(dataset, **options)
        found = {each["check"]: f"{each['outcome']}: {each['reason']}" for each in reply["datasets"][0]["findings"]}
        assert reply["passed"] == (not any(text.startswith("failed") for text in found.values()))
        assert reply["skipped"] == sum(text.startswith("skipped") for text in found.values())
        return found

    return ask
