"""Remembers enough of a check's runs to tell its rhythm, and since when it has had its status.

Everything here is pure. Times are in microseconds, and days are counted in UTC from 1970.
"""

from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

DAYS_KEPT = RUNS_KEPT = 8
FEWEST_DAYS, SHORTEST_SPAN = 5, 7
# Good Friday to Easter Monday leaves five days between two runs.
OVER_A_LONG_WEEKEND = timedelta(days=5.5)
_MICROS_IN_A_DAY = 86_400_000_000
_SATURDAY, _SUNDAY = 2, 3  # 1970 began on a Thursday.


class Past(NamedTuple):
    """It never changes, so the checks that always run together share one, in memory and in the database."""

    days: tuple[int, ...] = ()  # The last days on which it ran, oldest first.
    runs: tuple[tuple[int, int], ...] = ()  # The time and badness of its last runs, oldest first.
    # Of the streak that the run before those belongs to: its badness, first and last time, and the time before it.
    earlier: tuple[int, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(stored["days"]), tuple(map(tuple, stored["runs"])), tuple(stored.get("earlier", ())))


class Rhythm(NamedTuple):
    valid_for: timedelta
    in_words: str


class Streak(NamedTuple):
    since: int
    follows_another: bool  # The check had another status before.


@lru_cache(maxsize=1000)
def with_run(past: Past, at: int, badness: int, teaches: bool = True) -> Past:
    """Return the past with one more run, which may be a late one. Of two at one time, the worse counts."""
    days, runs, earlier = past
    if teaches and (day := at // _MICROS_IN_A_DAY) not in days:
        days = tuple(sorted([*days, day])[-DAYS_KEPT:])
    runs = tuple(dict(sorted([*runs, (at, badness)])).items())
    if len(runs) > RUNS_KEPT:
        return Past(days, runs[1:], _with_earlier_run(earlier, *runs[0]))
    return Past(days, runs, earlier)


def with_past(past: Past, other: Past) -> Past:
    """Return the past with the runs that another asset's check of the same key has had."""
    past = past._replace(days=tuple(sorted({*past.days, *other.days})[-DAYS_KEPT:]))
    for at, badness in (*((at, other.earlier[0]) for at in other.earlier[1:3]), *other.runs):
        past = with_run(past, at, badness, teaches=False)
    return past


def _with_earlier_run(earlier: tuple[int, ...], at: int, badness: int) -> tuple[int, ...]:
    its_badness, first, last, before = earlier or (badness, at, at, 0)
    if badness == its_badness:
        return badness, min(first, at) if at > before else first, max(last, at), before
    if at > last:
        return badness, at, at, last
    # If it splits the streak, the last run is the only one that is known to follow it.
    return its_badness, last if at > first else first, last, max(before, at)


@lru_cache(maxsize=1000)
def streak_of(past: Past) -> Streak:
    """Return the first run of the check's present status."""
    since, present = past.runs[-1]
    for at, badness in reversed(past.runs):
        if badness != present:
            return Streak(since, follows_another=True)
        since = at
    if not past.earlier:
        return Streak(since, follows_another=False)
    badness, first, _, before = past.earlier
    return Streak(first, bool(before)) if badness == present else Streak(since, follows_another=True)


@lru_cache(maxsize=1000)  # The checks of one job share their days.
def rhythm_of(days: tuple[int, ...]) -> Rhythm | None:
    """Return how long a check that ran on these days may stay silent, if it has run regularly."""
    if len(days) < FEWEST_DAYS or days[-1] - days[0] < SHORTEST_SPAN:
        return None
    gaps = sorted(later - earlier for earlier, later in pairwise(days))
    if gaps[-2] > 3 * gaps[0]:
        return None
    valid_for, usual = timedelta(days=1.5 * gaps[-1]), gaps[len(gaps) // 2]
    # Far from Greenwich, only one day of the weekend is without a run in UTC.
    skips_weekends = not {_SATURDAY, _SUNDAY}.issubset(day % 7 for day in days)
    if usual == 1:
        words = "on working days" if skips_weekends else "every day"
    else:
        words = "every week" if usual == 7 else "every month" if 28 <= usual <= 31 else f"every {usual} days"
    return Rhythm(max(valid_for, OVER_A_LONG_WEEKEND) if skips_weekends else valid_for, words)
