"""Measures how far the largest requests, deletions and backlogs raise a process's resident memory."""

import ctypes
import gzip
import json
import os
import re
import traceback
from functools import partial
from io import BytesIO
from pathlib import Path

from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from benchmarks.hub.bench import show
from benchmarks.import_files import TESTS_ON_A_MODEL, write_target
from tests.support.api import ago, report
from tests.support.result_files import expectation, gx_validation, uploads

TARGET_MB = 200
TEXT_NEAR_BOTH_LIMITS = 300  # With this much text in each, the most checks almost fill an upload's memory.
TEXT_THAT_FILLS_A_REQUEST = 900  # With this much in each, one result's most checks are almost 10 MB.
FULL_STANDING, FULL_OF_LARGE_CHECKS = 43_000, 8500  # About so many checks fit in one asset's standing.
# With one emoji, Python takes four bytes for each character of a text.
LARGE_CHECK = {"message": "m" * 999 + "\N{BAR CHART}", "observed": "o" * 1900}
TABLE = {"datasource": "postgres", "name": "shop.public.orders"}


def measure(bench):
    from django.conf import settings

    settings.ALLOWED_HOSTS.append("testserver")
    api = client_of(bench)
    api.get("assets")  # The first request imports the views.
    for what, size, prepare in CASES:
        small, large = (in_a_fork(partial(rise_in_case, api, prepare, each)) for each in (size // 10, size))
        verdict = f"ratio {large[0] / max(small[0], 1):.1f}, {large[1]}" + " OVER TARGET" * (large[0] > TARGET_MB)
        show(what.format(bench.scaled(size)), f"+{large[0]:.0f} MB", f"at a tenth: +{small[0]:.0f} MB", verdict)


def client_of(bench):
    """Return a new organization's API, served by the process that calls it. Its `remote` is the running hub's."""
    from tests.support.api import Api

    remote = bench.organization(connected=False)
    api = Api(remote.organization)
    api.remote, api.bench = remote, bench
    return api


def emptied(api):
    for row in api.remote.list("catalog-integrations"):
        assert api.remote.delete(f"catalog-integrations/{row['id']}").status_code == 204
    assert api.remote.post("assets/bulk", {"action": "delete", "filter": {"datasource": "postgres"}}).status_code == 200
    return api


def rise_in_case(api, prepare, size):
    """Set the scene, and measure. Call it in a fork, or what one case has freed would hide what the next one needs."""
    return rise(prepare(emptied(api), api.bench.scaled(size)))


def rise(work):
    """Do the work in a fork of this process. Return how many megabytes its peak rose, and what it answered."""

    def measured():
        ctypes.CDLL(None).malloc_trim(0)  # Memory that is free but resident would hide part of the rise.
        Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
        before, outcome = _peak(), work()
        return _peak() - before, getattr(outcome, "status_code", "done")

    return in_a_fork(measured)


def in_a_fork(work):
    from django.db import connections

    connections.close_all()
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, json.dumps(work()).encode())
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as answer:
        os.waitpid(child, 0)
        return json.load(answer)


def _peak():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def filled(document, item, count):
    """Return the document as JSON, with this many copies of the item in place of "ITEMS". A # becomes its number."""
    items = ",".join(item.replace("#", str(number)) for number in range(count))
    return json.dumps(document).replace('"ITEMS"', f"[{items}]").encode()


def result(checks=500, **fields):
    return report(datasource="postgres", checks={f"column_{n}": "passed" for n in range(checks)}, **fields)


def store(api, count, make):
    """Post this many results to the running hub, so that this process's memory stays unused."""
    for start in range(0, count, 20):
        listed = [make(number) for number in range(start, min(start + 20, count))]
        assert api.remote.post("validation-results", listed).status_code == 201


def sending(api, path, body, content_type="application/json", method="POST"):
    """Prepare the request now, so that the client's copies of its body are not measured."""
    request = {"wsgi.input": BytesIO(body), "CONTENT_LENGTH": str(len(body)), "CONTENT_TYPE": content_type}
    return partial(api.client.generic, method, api.base + path, **request)


def uploading(api, files):
    body = encode_multipart(BOUNDARY, {"datasource": "postgres", "files": files})
    return sending(api, "validation-results/import", body, MULTIPART_CONTENT)


def invalid_tags(api, count):
    return partial(api.post, "assets", filled(TABLE | {"tags": "ITEMS"}, "0", count))


def invalid_settings(api, count):
    config = {"scope": [dict.fromkeys(map(str, range(count)), 0)]}
    return partial(api.post, "catalog-integrations", json.dumps({"kind": "alation", "config": config}))


def unknown_fields(api, count):
    return partial(api.post, "assets", b"{%s}" % ",".join(f'"{n}":0' for n in range(count)).encode())


def value_set(item, api, count):
    check = {"rule_type": "in_set", "status": "failed", "kwargs": {"value_set": "ITEMS"}}
    return sending(api, "validation-results", filled(result() | {"checks": [check]}, item, count))


def list_of_checks(api, count):
    each = min(count, 1000)
    body = ",".join(json.dumps(result(each, name=f"shop.public.t{n}")) for n in range(count // each))
    return partial(api.post, "validation-results", f"[{body}]")


def gzipped_value_set(item, api, count):
    check = expectation()
    check["expectation_config"]["kwargs"]["value_set"] = "ITEMS"
    return uploading(api, uploads([gzip.compress(filled(gx_validation(check), item, count))]))


def uploaded_checks(api, count, text=0):
    each = min(count, 1000)
    checks = [expectation(f"column_{n}") for n in range(each)]
    for check in checks if text else ():
        check["expectation_config"]["kwargs"]["regex"] = "x" * text
    return uploading(api, uploads([gx_validation(*checks, table=f"t{n}") for n in range(count // each)]))


def next_run(api, count):
    """Post to tables that already have as many checks."""
    assert rise(list_of_checks(api, count))[1] == 201
    return list_of_checks(api, count)


def repeated_upload(api, count):
    assert rise(uploaded_checks(api, count, TEXT_NEAR_BOTH_LIMITS))[1] == 201
    return uploaded_checks(api, count, TEXT_NEAR_BOTH_LIMITS)


def conflicting_runs(api, count):
    """Send one check under the id of each of some large runs."""
    store(api, count, lambda number: result(run_id=str(number)))
    return partial(api.post, "validation-results", [result(1, run_id=str(number)) for number in range(count)])


def dbt_project(api, count):
    return uploading(api, [path.open("rb") for path in write_target(api.bench.home, count)])


def tagged_columns(api, count):
    tags = [f"{n:02}" for n in range(100)]
    columns = [{"name": f"c{n}", "tags": tags} for n in range(count)]
    return partial(api.post, "assets", json.dumps(TABLE | {"columns": columns}, separators=(",", ":")))


def described(count, letter, **fields):
    columns = [
        {"name": f"c{n}", "description": letter * 400 + "\N{BAR CHART}", "tags": ["ab", "cd"]} for n in range(count)
    ]
    return json.dumps(TABLE | {"columns": columns} | fields, ensure_ascii=False).encode()


def described_columns(api, count):
    return sending(api, "assets", described(count, "x"))


def replaced_columns(api, count):
    assert rise(described_columns(api, count))[1] == 201
    return sending(api, f"assets/{api.remote.asset()['id']}", described(count, "y"), method="PUT")


def merged_columns(api, count):
    for name, letter in (("orders", "x"), (TABLE["name"], "y")):
        assert rise(sending(api, "assets", described(count, letter, name=name)))[1] == 201
    return partial(api.post, f"assets/{api.remote.asset('orders')['id']}/merge", {"into": api.remote.asset()["id"]})


def history(api, count):
    store(api, count, lambda number: result(finished_at=ago(days=999, seconds=-number)))
    return api.remote.asset()["id"]


def listing(api, count):
    history(api, count)
    return partial(api.get, "validation-results", page_size=1000)


def deleting(api, count):
    return partial(api.delete, f"assets/{history(api, count)}")


def backlog(api, count):
    from integrations.models import Delivery, Lane
    from integrations.sync.outbound import take_turn

    given = {"endpoint": api.bench.gms_url, "auth_token": api.bench.gms_token}
    id = api.remote.create("catalog-integrations", kind="datahub", **given)["id"]
    lanes = Lane.objects.filter(integration=id)
    lanes.update(not_before=ago(days=-1))
    store(api, count, lambda number: result(name=f"shop.public.t{number % 20}"))

    def drain():
        workers = api.bench.processes("celery")
        try:
            for worker in workers:  # Only this process may send.
                worker.suspend()
            lanes.update(not_before=ago(days=1))
            while Delivery.objects.filter(integration=id, status="pending").exists():
                take_turn(id)
        finally:
            for worker in workers:
                worker.resume()

    return drain


def asset_page(api, count):
    store(api, count, lambda number: result(200, validation=f"Validation {number}"))
    path = f"{api.organization.admin_path}assets/dataasset/{api.remote.asset()['id']}/change/"
    return partial(api.signed_in().get, path)


def fill(api, count, **fields):
    """Give one validation of a table this many checks with these fields, through partial results."""
    for start in range(0, count, 2000):
        sent = result(1, partial=True)
        check = sent["checks"][0] | fields
        sent["checks"] = [check | {"key": f"check_{n}"} for n in range(start, min(start + 2000, count))]
        assert (reply := api.remote.post("validation-results", sent)).status_code == 201, reply.text


def failure(api, count, stored, failing=10_000):
    """Turn a table that has so many checks red, while a channel listens. By default the result is the largest."""
    api.remote.create("notification-rules", name="All", webhook_url=f"{api.bench.gms_url}/hook")
    fill(api, count, **stored)
    sent = report(datasource="postgres", checks={f"new_{n}": "failed" for n in range(api.bench.scaled(failing))})
    sent["checks"] = [check | {"message": "m" * TEXT_THAT_FILLS_A_REQUEST} for check in sent["checks"]]
    return sending(api, "validation-results", json.dumps(sent | {"partial": True}).encode())


def page_of_a_full_standing(api, count):
    fill(api, count)
    return asset_page(api, 0)


def standing_in_the_api(api, count):
    fill(api, count)
    return partial(api.get, f"assets/{api.remote.asset()['id']}/validations")


def retiring_a_full_standing(api, count, **fields):
    fill(api, count, status="failed", **fields)
    return partial(api.delete, f"assets/{api.remote.asset()['id']}/validations/Nightly")


def checked_tables(api, count):
    """Store this many tables of 500 checks, named as the models of `write_target` are."""
    names = [f"shop.analytics.model_{number}" for number in range(count)]
    store(api, count, lambda number: result(name=names[number]))
    return names


def dbt_beside_other_checks(api, count):
    checked_tables(api, count)
    return dbt_project(api, TESTS_ON_A_MODEL * count)


def gate_check(api, count):
    datasets = [f"postgres:{name}" for name in checked_tables(api, count)]
    return partial(api.post, "catalog-checks", {"catalog": "hub", "datasets": datasets})


def bulk_retirement(api, count):
    checked_tables(api, count)
    return partial(api.post, "assets/bulk", {"action": "retire", "filter": {"datasource": "postgres"}})


CASES = [
    ("{:,} invalid tags", 5_000_000, invalid_tags),
    ("{:,} unknown fields", 599_000, unknown_fields),
    ("{:,} unknown settings", 199_000, invalid_settings),
    ("An asset with {:,} columns of 100 tags", 11_000, tagged_columns),
    ("An asset with {:,} described columns", 20_000, described_columns),
    ("Replacing those {:,} columns", 20_000, replaced_columns),
    ("Merging two assets with {:,} such columns", 20_000, merged_columns),
    ("A value_set of {:,} short texts", 1_199_000, partial(value_set, '"\N{BAR CHART}"')),
    ("A value_set of {:,} objects", 239_000, partial(value_set, '{"ab":"some twenty letters long"}')),
    ("A value_set of {:,} objects among numbers", 299_000, partial(value_set, '{"#":1.5}' + ",1.5" * 5)),
    ("A value_set of {:,} nested lists", 299_000, partial(value_set, "[[1.5,1.5,1.5,1.5,1.5,1.5,1.5]]")),
    ("A list with {:,} checks", 30_000, list_of_checks),
    ("The next run of those {:,} checks", 30_000, next_run),
    ("A dbt project with {:,} tests", 20_000, dbt_project),
    ("An upload with {:,} checks", 30_000, uploaded_checks),
    ("An upload with {:,} checks of 2 kB", 9000, partial(uploaded_checks, text=1900)),
    ("An upload with {:,} checks, near its memory", 30_000, partial(uploaded_checks, text=TEXT_NEAR_BOTH_LIMITS)),
    ("Those {:,} checks once more", 30_000, repeated_upload),
    ("Conflicts with {:,} results of 500 checks", 500, conflicting_runs),
    ("A gzipped value_set of {:,} short texts", 2_000_000, partial(gzipped_value_set, '"ab"')),
    ("A gzipped value_set of {:,} objects, over the limit", 10_000_000, partial(gzipped_value_set, "{}")),
    ("Listing {:,} results of 500 checks", 500, listing),
    ("Deleting an asset with {:,} such results", 500, deleting),
    ("Publishing a backlog of {:,} such results", 500, backlog),
    ("An asset's page with {:,} validations of 200 checks", 100, asset_page),
    (
        "A failure on a full standing of {:,} checks of 3 kB",
        FULL_OF_LARGE_CHECKS,
        partial(failure, stored=LARGE_CHECK, failing=2),
    ),
    ("A 10 MB failure that fills one of {:,} such checks", 4000, partial(failure, stored=LARGE_CHECK)),
    ("Past the limit: the same on a full one of {:,}", FULL_OF_LARGE_CHECKS, partial(failure, stored=LARGE_CHECK)),
    ("Past the limit: the same on {:,} plain checks", FULL_STANDING, partial(failure, stored={})),
    ("The page of a full standing of {:,} checks", FULL_STANDING, page_of_a_full_standing),
    ("Its {:,} checks in the API", FULL_STANDING, standing_in_the_api),
    ("Retiring its {:,} checks, which all fail", FULL_STANDING, retiring_a_full_standing),
    ("The same for {:,} checks of 3 kB", FULL_OF_LARGE_CHECKS, partial(retiring_a_full_standing, **LARGE_CHECK)),
    ("A dbt project on {:,} tables of 500 other checks", 400, dbt_beside_other_checks),
    ("A gate check of {:,} such tables", 400, gate_check),
    ("Retiring the checks of {:,} such tables", 400, bulk_retirement),
]
