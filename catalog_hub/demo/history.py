"""Invents two weeks of the shop's checks, as the request bodies that its pipelines would have posted."""

from collections.abc import Container, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from catalog_hub.demo import shop

DAYS = 14


class Trouble(NamedTuple):
    days_ago: Container[int]
    status: str
    message: str
    observed: float | None = None


class Rule(NamedTuple):
    type: str
    kwargs: dict[str, Any]
    name: str | None = None
    trouble: Trouble | None = None

    def outcome(self, days_ago: int) -> dict[str, Any]:
        check: dict[str, Any] = {"rule_type": self.type, "kwargs": self.kwargs, "name": self.name, "status": "passed"}
        if self.trouble and days_ago in self.trouble.days_ago:
            _, check["status"], check["message"], check["observed"] = self.trouble
        elif self.trouble and self.trouble.observed:
            check["observed"] = 0
        return check


class Job(NamedTuple):
    validation: str
    last_ran: timedelta  # The job runs daily, and last ran this long ago.
    rules: list[tuple[shop.ShopTable, list[Rule]]]
    days: int = DAYS
    valid_for: str | None = "never"  # Nothing runs in the demo, so a job that could expire would within two days.


def _key(table: shop.ShopTable, duplicates: Trouble | None = None) -> list[Rule]:
    column = {"column": table.columns[0].name}
    return [Rule("not_null", column), Rule("unique", column, trouble=duplicates)]


_LOADED_TWICE = Trouble([9, 8], "failed", "The same file was loaded twice.", 1840)
_NO_WAREHOUSE = Trouble([5], "errored", "The query was cancelled after 600 seconds.")
_SHORT = Trouble([1, 0], "failed", "212 paid orders have no payment.", 212)
_SHORT_REVENUE = Trouble([0], "failed", "18,420.50 less than the provider's statement.", -18420.5)
_NEGATIVE_STOCK = Trouble([11, 6, 3, 2, 1, 0], "warned", "7 products have a count below zero.", 7)
_NEW_CARRIER = Trouble([12, 11], "warned", "A carrier that is not on the list.", 31)

# The build passes on orders after the reconciliation has failed there, and the table stays red.
JOBS = [
    Job("Reconciliation", timedelta(minutes=95), [
        (shop.ORDERS, [
            Rule("reconcile", {"with": "payments"}, "Every paid order has a payment", _SHORT),
            Rule("row_count", {"min": 1000}, "At least 1,000 new orders"),
        ]),
        (shop.PAYMENTS, [Rule("freshness", {"max_hours": 24}, "Settled within a day", _NO_WAREHOUSE)]),
        (shop.REVENUE, [Rule("reconcile", {"with": "statement"}, "Matches the provider's statement", _SHORT_REVENUE)]),
    ]),
    Job("Nightly build", timedelta(minutes=40), [
        (shop.ORDERS, [*_key(shop.ORDERS), Rule("relationships", {"column": "customer_id", "to": "customers"})]),
        (shop.CUSTOMERS, [*_key(shop.CUSTOMERS), Rule("not_null", {"column": "email"})]),
        (shop.ORDER_LINES, _key(shop.ORDER_LINES, _LOADED_TWICE)),
        (shop.PAYMENTS, _key(shop.PAYMENTS, _LOADED_TWICE)),
        (shop.REFUNDS, _key(shop.REFUNDS)),
        (shop.REVENUE, _key(shop.REVENUE)),
        (shop.PRODUCTS, [*_key(shop.PRODUCTS), Rule("between", {"column": "list_price", "min": 0})]),
        (shop.STOCK, [Rule("between", {"column": "on_hand", "min": 0}, trouble=_NEGATIVE_STOCK)]),
        (shop.SHIPMENTS, [*_key(shop.SHIPMENTS), Rule("accepted_values", {"column": "carrier"}, trouble=_NEW_CARRIER)]),
    ]),
    Job("Storefront contract", timedelta(minutes=20), [(shop.ACCOUNTS, _key(shop.ACCOUNTS))], days=10),
    Job("Nightly build", timedelta(minutes=40), [(shop.GIFT_CARDS, _key(shop.GIFT_CARDS))], days=4),
    # This job has died, and the hub has noticed.
    Job("Refund audit", timedelta(days=3), [(shop.REFUNDS, [Rule("row_count", {"min": 1})])], 9, None),
]  # fmt: skip


def results_by_day(now: datetime) -> Iterator[list[dict[str, Any]]]:
    """Yield each day's results, the oldest first. A dead job's come last, or it would be overdue after each run."""
    for days_ago in reversed(range(DAYS)):
        yield [result for job in JOBS if job.valid_for for result in _results(job, days_ago, now)]
    yield [result for job in JOBS if not job.valid_for for n in range(DAYS) for result in _results(job, n, now)]


def _results(job: Job, days_ago: int, now: datetime) -> Iterator[dict[str, Any]]:
    finished_at = now - job.last_ran - timedelta(days=days_ago)
    for table, rules in job.rules if days_ago < job.days else ():
        yield {
            "asset": table.reference,
            "validation": job.validation,
            "run_id": finished_at.date().isoformat(),
            "finished_at": finished_at.isoformat(),
            "valid_for": job.valid_for,
            "checks": [rule.outcome(days_ago) for rule in rules],
        }


def waiver(now: datetime) -> dict[str, Any]:
    reason = "The provider's statement is late, and Finance has checked the total by hand."
    until = (now + timedelta(days=30)).isoformat()
    return {"asset": shop.REVENUE.reference, "validation": "Reconciliation", "reason": reason, "until": until}


def profile(now: datetime) -> dict[str, Any]:
    return {
        "asset": shop.ORDERS.reference,
        "finished_at": (now - timedelta(minutes=30)).isoformat(),
        "row_count": 482_113,
        "columns": [
            {"name": "order_id", "null_count": 0, "distinct_count": 482_113},
            {"name": "total", "null_count": 0, "min": 1.5, "max": 4210, "mean": 86.9},
        ],
    }
