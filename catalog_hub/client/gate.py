"""Asks the gate until the datasets pass or time is up, and words its verdict."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from catalog_hub import durations
from catalog_hub.client.api import Api

REACH_SECONDS = 3
BUSY_SECONDS = 120  # In this time, several checks ahead of ours can run into their deadline.
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 15.0
AGE_UNITS = ("minutes", "hours", "days")  # The gate's API takes no others.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    """The gate's answer. It is true only if every dataset passed, and its text is what the command prints."""

    reply: dict[str, Any]

    @property
    def passed(self) -> bool:
        return self.reply["passed"] is True

    @property
    def failures(self) -> dict[str, str]:
        """Return why each dataset that failed did."""
        return {each["dataset"]: _why_it_failed(each) for each in self.reply["datasets"] if not each["passed"]}

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        return [*(line for dataset in self.reply["datasets"] for line in _lines_of(dataset)), self._summary()]

    def _summary(self) -> str:
        datasets, skipped = self.reply["datasets"], self.reply["skipped"]
        passed = sum(each["passed"] for each in datasets)
        summary = f"{passed:,} of {len(datasets):,} dataset{'s' if len(datasets) > 1 else ''} passed"
        if skipped:
            summary += f"; {skipped:,} check{'s' if skipped > 1 else ''} skipped"
        return f"{summary}." if self.passed else f"{summary}. See {self.reply['url']}"


def age(text: str) -> dict[str, Any]:
    """Return an age such as `90m` as the gate's API takes it: a whole number and a unit. A bare number is in hours."""
    with contextlib.suppress(ValueError):
        [(amount, unit)] = durations.parse_terms(text, default_unit="hours")
        if amount > 0 and amount.is_integer() and unit in AGE_UNITS:
            return {"value": int(amount), "unit": unit}
    raise ValueError(f"{text!r} is not a whole number above 0. Write it like 90m, 6h or 2d.")


def ask_until_passed(api: Api, question: dict[str, Any], wait: float) -> Verdict:
    deadline = time.monotonic() + wait
    # We soon give up on a hub that is not there, but wait for one that has answered and is only busy.
    _ = api.retrying_for(max(wait, REACH_SECONDS)).me
    pause = FIRST_PAUSE
    waiting_for: list[str] = []
    while True:
        patient = api.retrying_for(max(deadline - time.monotonic(), BUSY_SECONDS))
        verdict = Verdict(patient.post("catalog-checks", question).body)
        left = deadline - time.monotonic()
        if verdict.passed or left <= 0:
            return verdict
        names = list(verdict.failures)
        if names != waiting_for:
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            log.info("Waiting up to %.0f s for %s%s. %s", left, names[0], more, verdict.failures[names[0]])
        waiting_for = names
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, LONGEST_PAUSE)


def _lines_of(dataset: dict[str, Any]) -> Iterator[str]:
    findings = dataset["findings"]
    ages = [each["reason"] for each in findings if (each["check"], each["outcome"]) == ("age", "passed")]
    reasons = _why_it_failed(dataset) or " ".join(ages)
    yield f"{'PASSED' if dataset['passed'] else 'FAILED'}  {dataset['dataset']}{': ' if reasons else ''}{reasons}"
    skips = [f"skipped {each['check']}: {each['reason']}" for each in findings if each["outcome"] == "skipped"]
    shown = " ".join([reasons, *skips])
    for line in (*skips, *(remark for remark in dataset.get("remarks", ()) if remark not in shown)):
        yield f"        {line}"


def _why_it_failed(dataset: dict[str, Any]) -> str:
    """Join the reasons of the failed checks, each once, since a catalog that is down gives them all the same one."""
    return " ".join(dict.fromkeys(each["reason"] for each in dataset["findings"] if each["outcome"] == "failed"))
