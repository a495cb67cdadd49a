"""An admin removes the edges of a job that no longer runs."""

from urllib.parse import urlencode

import pytest

from tests.support.api import ago
from tests.support.lineage import connect, full, lineage_of
from tests.support.openlineage import dataset, event, send

pytestmark = pytest.mark.usefixtures("warehouse")
OLD_JOB = "openlineage:default/old.load"


def load(api, job, source, **fields):
    sent = event("COMPLETE", [dataset(full(source))], [dataset(full("mart"))], job=job) | fields
    assert send(api, sent).json()["refused"] == 0


def retire(api, source):
    return api.delete(f"lineage?{urlencode({'source': source})}").status_code


def sources(api):
    return sorted(edge["source"] for edge in lineage_of(api, "mart")["edges"])


def test_a_retired_job_loses_its_edges_until_it_runs_again(api):
    api.record(full("mart"))
    load(api, "old.load", "legacy")
    load(api, "new.load", "raw")

    assert retire(api, OLD_JOB) == 204
    load(api, "old.load", "legacy", eventTime=ago(minutes=1))
    assert (sources(api), retire(api, OLD_JOB)) == (["openlineage:default/new.load"], 404)
    assert api.list("audit-log")[0]["changes"] == {f"lineage from {OLD_JOB}": "removed"}

    load(api, "old.load", "legacy", eventTime=ago(seconds=-30))
    assert OLD_JOB in sources(api)
    assert (retire(api, OLD_JOB), sources(api)) == (204, ["openlineage:default/new.load"])


def test_edges_that_no_run_would_restore_and_those_of_another_organization_stay(api, other_api):
    api.record(full("mart"))
    connect(api, "raw > mart")  # These have no time, like a catalog's.
    load(api, "old.load", "legacy")

    assert (retire(api, "dbt:shop"), retire(other_api, OLD_JOB)) == (404, 404)
    assert sources(api) == ["dbt:shop", OLD_JOB]
