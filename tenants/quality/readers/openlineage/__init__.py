"""Reads OpenLineage's events, from a file or from a request: one, a list, or one on each line.

Each event is read alone, so that neither their order nor their grouping can matter.
"""

from collections.abc import Iterator

from django.conf import settings

from tenants.assets.namespaces import plain_namespace
from tenants.quality.readers import streaming
from tenants.quality.readers.errors import NothingRan, Unusable
from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.formats import Format, one_by_one
from tenants.quality.readers.openlineage import dbt, jobs
from tenants.quality.readers.openlineage.events import Event
from tenants.quality.readers.openlineage.findings import Reading, add_finding
from tenants.quality.readers.parsed import Flow, ParsedUpload
from tenants.quality.readers.streaming import Misshapen, Outline
from tenants.quality.readers.values import listing

EVENT_TYPES = ("", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")
MAX_EDGES = 10_000  # Of one event. It has one from each input to each output.


def recognizes(outline: Outline) -> bool:
    return "eventTime" in outline.keys and not outline.keys.isdisjoint({"eventType", "job", "dataset"})


def read(file: ResultFile, parsed: ParsedUpload) -> None:
    before, namespaces, problems = parsed.size, set(), []
    for number, reading in enumerate(read_events(file), 1):
        if isinstance(reading, Misshapen):
            problems.append(f"{file}: event {number:,} is left out. {reading.problem}")
        elif reading:
            for finding in reading.findings:
                add_finding(parsed, reading, finding, file.name)
                namespaces.add(finding.table.namespace)
            parsed.flows += [reading.flow] if reading.flow else []
    if parsed.size == before:
        raise Unusable(problems[0]) if problems else NothingRan(f"No event in {file} has a check or lineage.")
    parsed.warnings += problems
    if len(namespaces) > 1:
        parsed.warnings.append(
            f"{file} has results from several namespaces, and all go to one datasource: {listing(sorted(namespaces))}."
        )


def read_events(file: ResultFile) -> Iterator[Reading | Misshapen | None]:
    """Yield what each event says, why it cannot be read, or None if it has nothing for the hub."""
    for event in streaming.load_each(file, Event):
        yield event if isinstance(event, Misshapen) else _read_event(event)


def _read_event(event: Event) -> Reading | Misshapen | None:
    if event.eventType not in EVENT_TYPES:
        return Misshapen(f"At eventType: Must be one of {', '.join(filter(None, EVENT_TYPES))}.")
    if event.eventType == "START":  # dbt-ol's has assertions, but so has the event that ends the run.
        return None
    if event.eventTime is None:
        return Misshapen("At eventTime: This cannot be true. Check the clock of the machine that sent it.")
    if len(event.run.facets.test.tests) * len(event.inputs) > settings.CATALOG_HUB_MAX_REQUEST_CHECKS:
        return Misshapen(f"It has more than the limit of {settings.CATALOG_HUB_MAX_REQUEST_CHECKS:,} checks.")
    findings = dbt.findings_of(event) if dbt.sent(event) else jobs.findings_of(event)
    flow = _flow_of(event)
    if flow and len(flow.inputs) * len(flow.outputs) > MAX_EDGES:
        return Misshapen(f"Its inputs and outputs make more than the limit of {MAX_EDGES:,} edges.")
    if not (findings or flow):
        return None
    run_id = (dbt.sent(event) and event.run.facets.dbt_run.invocation_id) or event.run.runId
    return Reading(event.eventTime, run_id, findings, flow)


def _flow_of(event: Event) -> Flow | None:
    """Return the job's lineage, if the event tells all of it. One that tells less would remove edges that hold."""
    is_whole = event.eventType in ("COMPLETE", "") and not event.run.facets.extractionError.failedTasks
    if not (is_whole and event.inputs and event.outputs and event.eventTime):
        return None
    if not dbt.sent(event):
        job = f"{plain_namespace(event.job.namespace)}/{jobs.name_of(event)}"
    elif dbt.is_a_build(event):  # The output of a test is its audit table.
        job = dbt.project_of(event)
    else:
        return None
    return Flow(job, event.eventTime, [each.table for each in event.inputs], [each.table for each in event.outputs])


FORMAT = Format("openlineage", "OpenLineage", recognizes, one_by_one(read))
