"""The pure parts, at their edges."""

from datetime import UTC, datetime, timedelta

import pytest

from integrations.connectors.base.checking import Assertion, DataChange, DatasetFacts, File, Unanswered
from integrations.gate.evidence import Record
from integrations.gate.files import parse_file
from integrations.gate.judging import Rules, judge

NOW = datetime(2026, 3, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
RULES = Rules(max_age=HOUR, checked_within=HOUR, skip_unanswered=True)


def outcome(check, record=None, exists=True, **facts):
    findings = judge(DatasetFacts(exists=exists, **facts), record or Record(), RULES, NOW, "the catalog")
    return next(each.outcome for each in findings if each.check == check)


def changed(ago):
    return (DataChange(NOW - ago, "a tool"),)


def test_what_a_catalog_does_not_keep_is_unanswered():
    assert {outcome(check) for check in ("deprecation", "age", "assertion", "checked")} == {"skipped"}


@pytest.mark.parametrize(
    ("ago", "expected"),
    [(HOUR, "passed"), (HOUR + timedelta(seconds=1), "failed"), (-HOUR / 60, "passed"), (-24 * HOUR, "skipped")],
)
def test_the_edges_of_age(ago, expected):
    assert outcome("age", changes=changed(ago)) == expected


def test_the_hubs_own_record_of_a_change_answers_for_a_catalog_that_has_none():
    fresh, stale = Record(changes=changed(HOUR / 2)), Record(changes=changed(2 * HOUR))

    assert (outcome("age", fresh), outcome("age", stale)) == ("passed", "failed")
    assert outcome("age", stale, exists=Unanswered("Down.")) == "skipped"


def test_changes_that_could_not_all_be_read_can_show_freshness_but_not_staleness():
    assert outcome("age", changes=changed(HOUR / 2), changes_unread="Timed out.") == "passed"
    assert outcome("age", Record(changes=changed(2 * HOUR)), changes=(), changes_unread="Timed out.") == "skipped"


def test_a_known_failure_counts_although_other_assertions_could_not_be_read():
    assert outcome("assertion", assertions=(Assertion("a", "failed"),), assertions_unread="Timed out.") == "failed"
    assert outcome("assertion", assertions=(Assertion("a", "passed"),), assertions_unread="Timed out.") == "skipped"


@pytest.mark.parametrize(
    ("assertion", "expected"),
    [
        (Assertion("a", "failed", NOW), "passed"),
        (Assertion("a", "errored", NOW), "failed"),
        (Assertion("a", "passed", None), "skipped"),
    ],
)
def test_what_counts_as_having_checked(assertion, expected):
    assert outcome("checked", assertions=(assertion,)) == expected


def test_a_run_that_is_newer_than_the_standing_is_not_overtaken():
    ours = Assertion("a", "failed", NOW, is_ours=True, hub_url="https://hub/assets/17/change/")

    assert outcome("assertion", Record(standing_at={"17": NOW + HOUR}), assertions=(ours,)) == "passed"
    assert outcome("assertion", Record(standing_at={"17": NOW - HOUR}), assertions=(ours,)) == "failed"


@pytest.mark.parametrize(
    ("text", "platform", "name"),
    [
        ("S3://lake/orders/", "s3", "lake/orders"),
        ("s3n://lake/a?b#c%20d", "s3", "lake/a?b#c%20d"),
        ("wasbs://raw@account.blob.core.windows.net/a.csv", "abs", "raw/a.csv"),
        ("hdfs:///data//orders", "hdfs", "/data/orders"),
        ("file:/data/../in/a.csv", "file", "/in/a.csv"),
        ("C:\\data\\a.csv", "file", "C:/data/a.csv"),
    ],
)
def test_file_names(text, platform, name):
    assert parse_file(text, "PROD") == File(platform, name, "PROD")
