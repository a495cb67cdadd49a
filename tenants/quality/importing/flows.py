"""Stores the lineage that OpenLineage's jobs report."""

from collections.abc import Callable, Iterable

from tenants.assets.resolve import TableName
from tenants.lineage.edges import Report, Source, replace_edges
from tenants.quality.readers.parsed import Dataset, Flow
from tenants.quality.reports import connection_name
from tenants.token_limits import OutsideLimits, current_limits


def store_flows(flows: Iterable[Flow], name_of: Callable[[Dataset], TableName | None]) -> bool:
    """Replace each job's edges into its outputs, and return whether any changed. Nameless tables are left out."""
    reports = []
    for flow in flows:
        source = Source("openlineage", connection_name(flow.job))
        upstreams = list(filter(None, map(name_of, flow.inputs)))
        reports += [Report(source, table, upstreams, flow.at) for table in filter(None, map(name_of, flow.outputs))]
    limits = current_limits()
    for table in (report.table for report in reports if isinstance(report.table, TableName)):
        if not limits.allow(table.datasource.id, env := table.env or table.datasource.default_env, table.full):
            raise OutsideLimits(f"write to {table.full} in {table.datasource} ({env})")
    return replace_edges(reports)
