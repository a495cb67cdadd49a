"""Measures some work and its baseline in turns, several times, since a machine's speed changes by the minute."""

from typing import NamedTuple

PAIRS = 3


class Middle(NamedTuple):
    figure: float
    baseline: float
    ratio: str  # With the range of all the pairs.


def middle_of(pairs):
    """Return the (figure, baseline) that has the middle ratio."""
    ordered = sorted(pairs, key=lambda pair: pair[0] / pair[1])
    ratios, middle = [figure / baseline for figure, baseline in ordered], len(ordered) // 2
    return Middle(*ordered[middle], f"{ratios[middle]:.1f}x ({ratios[0]:.1f} to {ratios[-1]:.1f})")
