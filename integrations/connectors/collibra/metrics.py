"""Names a table's Data Quality Metric, and gives the values that it holds."""

import re
from dataclasses import dataclass
from uuid import UUID

from integrations.connectors.base import Table, Update

RESULT, PASS_RATE = "Result", "Passing Fraction"  # Despite its name, the fraction runs from 0 to 100.


@dataclass(frozen=True)
class MetricNames:
    """Names one organization's metrics in one domain. Others may publish to the same domain and tables.

    A metric's key is its external id, and is also what a table's memory knows it by.
    """

    domain_id: str
    organization_id: UUID

    def key(self, table: Table) -> str:
        return f"{self.domain_id}/{self._ids(table)}"

    def former_key(self, table: Table) -> str:
        """Return the key that the first release gave the metric, which was the same for every organization."""
        return f"{self.domain_id}/{table.catalog_id}"

    def name(self, table: Table) -> str:
        """Return the metric's full name. It has the ids, since a name must be unique in a domain."""
        return f"{table.name} quality ({self._ids(table)})"

    def key_in(self, name: str) -> str | None:
        """Return the key of the domain's metric of this name, or None for a name that the hub would not give."""
        ids = re.search(r" quality \(([^()]+)\)$", name)
        return f"{self.domain_id}/{ids[1]}" if ids else None

    def _ids(self, table: Table) -> str:
        return f"{table.catalog_id}/{self.organization_id}"


def values_for(update: Update) -> dict[str, str]:
    """Return the metric's attributes. `Result` has no third state, so a check that could not run is a failure."""
    assert update.standing
    return {RESULT: "false" if update.standing.failing else "true", PASS_RATE: f"{update.standing.pass_rate:g}"}
