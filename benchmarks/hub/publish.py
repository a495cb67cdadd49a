"""Draining waiting results, against DataHub's own sink sending the same aspects from memory."""

from benchmarks.hub.bench import linked_assets, post_in_lists, queue_held, result_for, show, timed, wait_until_drained
from benchmarks.pairs import PAIRS, middle_of

RESULTS = 10_000


def measure(bench):
    results = bench.scaled(RESULTS)
    ours, theirs, ratio = middle_of(measure_pair(bench, results) for _ in range(bench.scaled(PAIRS)))
    show(f"Publish {results:,} waiting results", f"{ours:,.0f}/s", f"the SDK's sink: {theirs:,.0f}/s", ratio)


def measure_pair(bench, results):
    api = bench.organization()
    asset_ids = linked_assets(api, results)
    with queue_held(api):
        post_in_lists(api, [result_for(each) for each in asset_ids])
    ours = results / timed(lambda: wait_until_drained(api))
    assert api.row.deliveries.filter(status="delivered").count() == results
    records = same_aspects(api)
    return ours, results / timed(lambda: send_with_the_sdk(bench, records))


def same_aspects(api):
    from datahub.emitter.mcp import MetadataChangeProposalWrapper
    from datahub.ingestion.api.common import RecordEnvelope
    from datahub.metadata.schema_classes import ASPECT_NAME_MAP

    from integrations.connectors.datahub import aspects, urns
    from integrations.sync.publish.payloads import load_runs
    from tenants.schemas import inside

    sent = list(api.row.deliveries.values_list("subject_id", "asset_id", "catalog_id"))
    with inside(api.organization):
        runs = load_runs(api.row, [result_id for result_id, _, _ in sent])
    records = []
    for result_id, asset_id, dataset in sent:
        run, urn = runs[result_id], urns.assertion(dataset, str(asset_id))
        info = aspects.assertion_info(urn, dataset, str(asset_id), run.checks, run.url)
        for each in (info, *aspects.listed_as_the_hubs(urn), aspects.run_event(urn, dataset, run)):
            aspect = ASPECT_NAME_MAP[each.aspect].from_obj(each.value)
            records.append(RecordEnvelope(MetadataChangeProposalWrapper(entityUrn=urn, aspect=aspect), {}))
    return records


def send_with_the_sdk(bench, records):
    from datahub.ingestion.api.common import PipelineContext
    from datahub.ingestion.api.sink import NoopWriteCallback
    from datahub.ingestion.sink.datahub_rest import DatahubRestSink

    config = {"server": bench.gms_url, "token": bench.gms_token, "mode": "ASYNC_BATCH"}
    with DatahubRestSink.create(config, PipelineContext(run_id="benchmark")) as sink:
        for record in records:
            sink.write_record_async(record, NoopWriteCallback())
    assert sink.report.total_records_written == len(records)
