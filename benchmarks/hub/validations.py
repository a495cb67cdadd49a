"""One result for a table that has many validations, against one that has a tenth as many."""

import statistics

from benchmarks.hub.bench import TEN_CHECKS, post_in_lists, show, timed
from tests.support.api import report

VALIDATIONS, REPEATS = 1000, 100


def measure(bench):
    api = bench.organization(connected=False)
    sizes = bench.scaled(VALIDATIONS // 10), bench.scaled(VALIDATIONS)
    for size in sizes:
        post_in_lists(api, [result(size, number) for number in range(size)])
    rounds = [[post(api, size) for size in sizes] for _ in range(bench.scaled(REPEATS))]
    tenth, whole = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
    what = f"One result for a table with {sizes[1]:,} validations"
    show(what, f"{whole:.0f} ms", f"with {sizes[0]:,}: {tenth:.0f} ms", f"{whole / tenth:.1f}x")


def post(api, size):
    return timed(lambda: api.create("validation-results", **result(size, 0)))


def result(size, number):
    """Every twentieth validation has a failure."""
    checks = TEN_CHECKS | ({"column_0": "failed"} if number % 20 == 1 else {})
    return report(f"shop.public.t{size}", f"Suite {number}", "postgres", checks)
