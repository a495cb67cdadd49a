from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.quality import past_runs


def day(moment):
    return (moment - date(1970, 1, 1)).days


def days_of(year, runs_on):
    return [each for n in range(365) if runs_on(each := date(year, 1, 1) + timedelta(n))]


EASTER = {date(2026, 4, 3), date(2026, 4, 6)}
LIVE_JOBS = {
    "nightly": days_of(2026, lambda each: True),
    "working days": days_of(2026, lambda each: each.weekday() < 5 and each not in EASTER | {date(2026, 12, 25)}),
    "working days, after midnight in UTC": [
        each + timedelta(1) for each in days_of(2026, lambda each: each.weekday() < 5 and each not in EASTER)
    ],
    "weekly": days_of(2026, lambda each: each.weekday() == 2),
    "monthly": days_of(2026, lambda each: each.day == 1),
}


@pytest.mark.parametrize("runs", LIVE_JOBS.values(), ids=LIVE_JOBS)
def test_a_job_that_is_alive_learns_a_rhythm_and_is_never_overdue(runs):
    for count in range(8, len(runs)):
        rhythm = past_runs.rhythm_of(tuple(map(day, runs[count - 8 : count])))
        assert rhythm.valid_for > runs[count] - runs[count - 1] + timedelta(hours=6)


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        (range(8), (timedelta(hours=36), "every day")),
        (range(0, 35, 7), (timedelta(days=10.5), "every week")),
        ((4, 5, 6, 7, 8, 11, 12, 13), (timedelta(days=5.5), "on working days")),
        (range(7), None),
        ((0, 7, 14, 21), None),
        ((0, 1, 9, 10, 30, 31), None),
    ],
)
def test_a_rhythm_takes_five_regular_days_over_a_week(days, expected):
    assert past_runs.rhythm_of(tuple(days)) == expected


def since(runs):
    past = past_runs.Past()
    for at, badness in runs:
        past = past_runs.with_run(past, at, badness)
    return past_runs.streak_of(past).since


def true_since(runs):
    runs = sorted(runs)
    return min(at for at, _ in runs if all(other == runs[-1][1] for later, other in runs if later >= at))


@given(
    st.lists(st.integers(0, 1), min_size=1, max_size=past_runs.RUNS_KEPT + 1).flatmap(
        lambda each: st.permutations(list(enumerate(each, 1)))
    )
)
def test_a_streak_starts_at_the_same_run_in_any_order(runs):
    assert since(runs) == true_since(runs)


@given(st.lists(st.sampled_from([0, 1, 1, 1, 1, 1, 1, 1]), min_size=1, max_size=40))
def test_a_streak_can_be_longer_than_the_runs_that_are_kept(statuses):
    runs = list(enumerate(statuses, 1))
    assert since(runs) == true_since(runs)
