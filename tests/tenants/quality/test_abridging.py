import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenants.quality.abridging import MAX_BYTES, abridged_check
from tenants.quality.models import Validation, ValidationResult
from tenants.quality.reports import digest, stored_check
from tenants.schemas import inside
from tests.support.api import report

KWARGS = {"column": "country", "value_set": list(range(5000)), "mostly": 0.9}
CHECK = {"rule_type": "in_set", "status": "passed", "kwargs": KWARGS}
TEXTS = st.builds(lambda text, times: text * times, st.sampled_from("a€\x1f"), st.integers(0, 1500))
VALUES = st.recursive(
    TEXTS | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8
)


@settings(max_examples=50)
@given(VALUES)
def test_any_value_is_cut_to_the_limit_once(value):
    check = abridged_check({"kwargs": {"value": value}, "observed": value})

    assert max(len(orjson.dumps(each)) for each in check.values()) <= MAX_BYTES
    assert abridged_check(check) == check


@pytest.mark.usefixtures("warehouse")
def test_a_long_value_set_is_abridged_under_the_key_and_digest_of_the_whole(api):
    sent = report(run_id="1") | {"checks": [CHECK]}

    [check] = api.create("validation-results", **sent)["checks"]

    *first, note = check["kwargs"]["value_set"]
    assert (first[:3], note) == ([0, 1, 2], f"… and {5000 - len(first):,} more")
    assert check["kwargs"] | {"value_set": KWARGS["value_set"]} == KWARGS
    assert check["key"] == digest(["in_set", "country", KWARGS])[:16]
    with inside(api.organization):
        assert ValidationResult.objects.get().digest == digest([None, "", False, [], [stored_check(**CHECK)]])
    assert api.post("validation-results", sent).status_code == 200
    other_ending = CHECK | {"key": check["key"], "kwargs": KWARGS | {"value_set": [*range(4999), -1]}}
    assert api.post("validation-results", sent | {"checks": [other_ending]}).status_code == 409


@pytest.mark.usefixtures("warehouse")
def test_a_standing_that_was_stored_whole_shrinks_with_the_next_result(api):
    api.record(checks={"country": "passed"})
    with inside(api.organization):
        validation = Validation.objects.get()
        validation.stored_history["connections"][""]["entries"]["country"]["outcome"]["kwargs"] = KWARGS
        del validation.stored_history["abridged"]
        validation.save()

    api.record(checks={"id": "failed"}, partial=True)

    assert api.asset()["status"] == "failed"
    with inside(api.organization):
        validation.refresh_from_db()
    assert len(orjson.dumps(validation.stored_history)) < 2 * MAX_BYTES
    assert [check["key"] for check in validation.checks] == ["country", "id"]
