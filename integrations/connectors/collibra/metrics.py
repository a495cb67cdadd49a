"""Names a table's Data Quality Metric, and gives the values that it holds."""

from integrations.connectors.base import Table, Update

RESULT, PASS_RATE = "Result", "Passing Fraction"  # Despite its name, the fraction runs from 0 to 100.


def metric_key(domain_id: str, table: Table) -> str:
    """Return the metric's external id, which is also its key in the table's memory."""
    return f"{domain_id}/{table.catalog_id}"


def name_ending(table_id: str) -> str:
    """Return what follows the table's name in its metric's. It has the id, since a name must be unique in a domain."""
    return f" quality ({table_id})"


def table_id_in(metric_name: str) -> str | None:
    """Return the id of the table that a metric of the hub's is named for, or None for any other name."""
    table_id = metric_name.rpartition("(")[2].removesuffix(")")
    return table_id if metric_name.endswith(name_ending(table_id)) else None


def values_for(update: Update) -> dict[str, str]:
    """Return the metric's attributes. `Result` has no third state, so a check that could not run is a failure."""
    assert update.standing
    return {RESULT: "false" if update.standing.failing else "true", PASS_RATE: f"{update.standing.pass_rate:g}"}
