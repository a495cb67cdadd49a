"""A gate call with `upstream` in a large organization, against one a tenth of its size."""

import statistics

from django.db import connection

from benchmarks.hub.bench import TEN_CHECKS, post_in_lists, show, timed
from benchmarks.hub.lists import COPY_ASSETS
from tests.support.api import report

ASSETS, DATASETS, REPEATS = 100_000, 100, 7
# A pipeline has layers of two tables, each built from both of the layer above.
LAYERS, PIPELINE = 10, 20
TABLES = ("orders", "customers", "payments", "refunds")


def name(number):
    """Return the name that `COPY_ASSETS` gives this asset."""
    return f"shop.public.{TABLES[number % 4]}_{number}"


def measure(bench):
    sizes = [max(bench.scaled(size) // PIPELINE, 1) for size in (ASSETS // 10, ASSETS)]
    marts = [1 + PIPELINE * pipeline for pipeline in range(min(DATASETS, sizes[0]))]
    organizations = [filled(bench, pipelines, marts) for pipelines in sizes]
    for asked in (marts[:1], marts):
        tenth, whole = (median_ms(api, asked) for api in organizations)
        what = f"gate: {len(asked)} of {sizes[1] * PIPELINE:,} assets, with upstream"
        show(what, f"{whole:.0f} ms", f"at a tenth: {tenth:.0f} ms", f"{whole / tenth:.1f}x (target: 3x)")


def median_ms(api, marts):
    def check():
        body = {"catalog": "hub", "datasets": [f"postgres:{name(mart)}" for mart in marts], "upstream": True}
        reasons = [each["findings"][-1]["reason"] for each in api.post("catalog-checks", body).json()["datasets"]]
        assert all(reason.count(" -> ") == LAYERS - 1 for reason in reasons), reasons

    return 1000 * statistics.median(timed(check) for _ in range(REPEATS))


def filled(bench, pipelines, marts):
    """Make an organization in which a source of each of these marts is failing."""
    from tenants.assets.models import Datasource
    from tenants.lineage.edges import Report, Source, StoredName, replace_edges
    from tenants.schemas import inside

    api = bench.organization(connected=False)
    api.record(datasource="postgres", checks=TEN_CHECKS)
    with inside(api.organization), connection.cursor() as cursor:
        cursor.execute(COPY_ASSETS, [pipelines * PIPELINE])
        datasource = Datasource.objects.get(name="postgres")
        tables = [StoredName.exactly(datasource.id, "PROD", name(1 + n)) for n in range(pipelines * PIPELINE)]
        replace_edges(
            Report(Source("dbt", "shop"), table, tables[n - n % 2 + 2 : n - n % 2 + 4])
            for n, table in enumerate(tables)
            if n % PIPELINE < PIPELINE - 2
        )
        cursor.execute("VACUUM ANALYZE assets_dataasset, lineage_edge, lineage_target")
    sources = [name(mart + PIPELINE - 1) for mart in marts]
    post_in_lists(api, [report(each, datasource="postgres", checks={"id": "failed"}) for each in sources])
    return api
