"""Merging, against a plain model of the rules that sees all uploads at once."""

import json
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from tenants.quality.check_history import CheckHistory, id_of
from tenants.quality.merging import Absence, Run, merge
from tenants.quality.past_runs import streak_of
from tenants.quality.verdict import TROUBLE, WORST_FIRST

KEYS, CONNECTIONS = "abc", ["", "eu", "us"]


class Sent(NamedTuple):
    time: int
    connection: str
    checks: dict
    retired: frozenset

    def outcome(self, key, connection):
        return self.checks.get(key) if connection == self.connection else None

    @property
    def ran(self):
        return bool(set(self.checks.values()) - {"skipped"})


class Upload(NamedTuple):
    absence: Absence
    runs: list

    def outcomes(self, key, connection):
        """Each run's outcome at its own time, and the worst of them at the time of the newest."""
        own = [(run.time, status) for run in self.runs if (status := run.outcome(key, connection))]
        ran = [(time, status) for time, status in own if status != "skipped"]
        return own + ([(max(ran)[0], min((status for _, status in ran), key=WORST_FIRST.index))] if ran else [])

    def left_out_at(self, key, connection):
        full = [run.time for run in self.runs if run.connection == connection and run.ran]
        return max(full) if full and not any(run.outcome(key, connection) for run in self.runs) else 0


def modelled(uploads):
    standing = {}
    for key, connection in ((key, connection) for key in KEYS for connection in CONNECTIONS):
        left_out = {
            absence: max([0, *(each.left_out_at(key, connection) for each in uploads if each.absence == absence)])
            for absence in Absence
        }
        retired = [run.time for each in uploads for run in each.runs if key in run.retired]
        removed_at = max([left_out[Absence.REMOVES_EVERYTHING], *retired])
        seen = [pair for each in uploads for pair in each.outcomes(key, connection) if pair[0] >= removed_at]
        ran = [pair for pair in seen if pair[1] != "skipped"]
        time, status = max(ran, key=lambda pair: (pair[0], -WORST_FIRST.index(pair[1])), default=(-1, None))
        if status in TROUBLE or time >= left_out[Absence.REMOVES_PASSES]:
            standing[key, connection] = status
        elif any(time >= left_out[Absence.REMOVES_PASSES] for time, status in seen if status == "skipped"):
            standing[key, connection] = "skipped"
    return standing


def replayed(uploads):
    """The history goes through JSON after each upload, as it does through the database."""
    history = CheckHistory()
    for upload in uploads:
        merge(history, [as_run(sent, upload.absence) for sent in upload.runs])
        history = CheckHistory(json.loads(json.dumps(history.to_json())))
    return {id_of(check): check["status"] for check in history.present()}


def as_run(sent, absence):
    checks = [{"key": key, "status": status, "connection": sent.connection} for key, status in sent.checks.items()]
    return Run("run", sent.time, checks, absence, list(sent.retired))


keys = st.sampled_from(KEYS)
checks = st.dictionaries(keys, st.sampled_from(WORST_FIRST))
sent = st.builds(Sent, st.integers(1, 5), st.sampled_from(CONNECTIONS), checks, st.frozensets(keys, max_size=1))
uploads = st.lists(st.builds(Upload, st.sampled_from(Absence), st.lists(sent, min_size=1, max_size=3)), max_size=6)


@settings(max_examples=500)
@given(uploads, st.data())
def test_the_outcomes_are_the_models_in_any_order_and_with_repeats(uploads, data):
    assert replayed(uploads) == replayed(data.draw(st.permutations(uploads * 2))) == modelled(uploads)


@given(uploads, sent, st.sampled_from(Absence))
def test_a_failure_leaves_only_by_a_better_outcome_a_retirement_or_a_named_full_run(uploads, later, absence):
    later = later._replace(time=9)
    before, after = replayed(uploads), replayed([*uploads, Upload(absence, [later])])
    for (key, connection), status in before.items():
        ran_again = later.outcome(key, connection) not in (None, "skipped")
        is_named_and_full = absence == Absence.REMOVES_EVERYTHING and later.ran and later.connection == connection
        is_retired = key in later.retired or (is_named_and_full and key not in later.checks)
        if status in TROUBLE and not ran_again:
            assert (after.get((key, connection)) == status) is not is_retired


def test_a_history_does_not_grow_while_its_keys_keep_changing():
    history, day = CheckHistory(), 86_400 * 10**6
    for number in range(1, 200):
        merge(history, [Run("run", number * day, [{"key": str(number), "status": "passed"}], Absence.REMOVES_PASSES)])
        history = CheckHistory(history.to_json())
    assert len(history.to_json()["connections"][""]["entries"]) == 30


def test_checks_share_a_stored_past_for_as_long_as_they_fare_alike():
    history = CheckHistory()
    for at, last in enumerate(["passed", "passed", "failed"], 1):
        history.record([{"key": key, "status": last if key == "c" else "passed"} for key in "abc"], at, f"run {at}")
        stored = json.loads(json.dumps(history.to_json()))
        assert len(stored["pasts"]) == (1 if last == "passed" else 2)
        history = CheckHistory(stored)

    assert [streak_of(history.past_of(check)).since for check in history.present()] == [1, 1, 3]
