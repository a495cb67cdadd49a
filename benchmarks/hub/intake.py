"""Storing results of ten checks from one client, in lists and one at a time. Each is also queued for DataHub."""

from benchmarks.hub.bench import TEN_CHECKS, post_in_lists, queue_held, show, timed
from tests.support.api import report

ASSETS, SINGLES, IN_LISTS = 1000, 1000, 10_000


def measure(bench):
    api = bench.organization()
    results = [report(f"shop.public.t{n % ASSETS}", datasource="postgres", checks=TEN_CHECKS) for n in range(IN_LISTS)]
    with queue_held(api):
        post_in_lists(api, results[:ASSETS])  # so that neither side pays for creating the assets
        singly = SINGLES / timed(lambda: [api.create("validation-results", **each) for each in results[:SINGLES]])
        listed = IN_LISTS / timed(lambda: post_in_lists(api, results))
        api.delete(f"catalog-integrations/{api.datahub['id']}")
    show("Intake in lists of 1,000", f"{listed:,.0f}/s", f"single POSTs: {singly:,.0f}/s", f"{listed / singly:.1f}x")
