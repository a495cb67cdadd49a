"""Lists and searches in a large organization, against one a tenth of its size."""

import statistics

import requests
from django.conf import settings
from django.db import connection
from django.test import Client

from benchmarks.hub.bench import TEN_CHECKS, show, timed

ASSETS, RESULTS_EACH, REPEATS = 100_000, 10, 15
ADMIN = (
    "assets/dataasset/",
    "assets/dataasset/?q=orders",
    "assets/dataasset/?q=refunds_7771",
    "assets/dataasset/?status__exact=failed",
    "assets/dataasset/?tag=tag_7",
    "assets/dataasset/?owner=user7@example.com",
    "quality/validationresult/",
    "quality/validationresult/?q=orders",
    "quality/validationresult/?q=refunds_7771",
    "quality/validationresult/?status__exact=failed",
)
API = (
    "assets",
    "assets?search=orders",
    "assets?search=refunds_7771",
    "assets?name=shop.public.refunds_7771",
    "assets?status=failed",
    "assets?tag=tag_7",
    "assets?column_tag=rare",
    "validation-results",
    "validation-results?status=failed",
    "validation-results?validation=Nightly+3",
    "quality-report?group_by=owner",
    "quality-report?group_by=tag",
)

# Copies of one asset and one result that came through the API, with names, tags and times spread out.
COPY_ASSETS = """
WITH model AS MATERIALIZED (SELECT one FROM assets_dataasset AS one)
INSERT INTO assets_dataasset
SELECT copy.* FROM model, generate_series(1, %s) AS n,
    concat((ARRAY['orders', 'customers', 'payments', 'refunds'])[n %% 4 + 1], '_', n) AS t,
    json_populate_record(model.one, json_build_object(
        'id', gen_random_uuid(), 'name', 'shop.public.' || t, 'folded_name', 'shop.public.' || t, 'folded_table', t,
        'status', CASE WHEN n %% 50 = 0 THEN 'failed' ELSE 'passed' END, 'tags', ARRAY['tag_' || n %% 40],
        'owner_email', 'user' || n %% 60 || '@example.com')) AS copy
"""
COPY_RESULTS = """
WITH model AS MATERIALIZED (SELECT one FROM quality_validationresult AS one)
INSERT INTO quality_validationresult
SELECT copy.* FROM model, assets_dataasset AS asset, generate_series(1, %s) AS n,
    json_populate_record(model.one, json_build_object(
        'id', gen_random_uuid(), 'asset_id', asset.id, 'run_id', n, 'validation', 'Nightly ' || n %% 5,
        'status', asset.status, 'finished_at', now() - random() * interval '300 days')) AS copy
"""


def measure(bench):
    small, large = filled(bench, bench.scaled(ASSETS // 10)), filled(bench, bench.scaled(ASSETS))
    for side, paths in (("admin", ADMIN), ("api", API)):
        for path in paths:
            tenth, whole = (median_ms(*each[side], path) for each in (small, large))
            show(f"{side}: {path}", f"{whole:.0f} ms", f"at a tenth: {tenth:.0f} ms", f"{whole / tenth:.1f}x")


def median_ms(session, base, path):
    return 1000 * statistics.median(timed(lambda: session.get(base + path).raise_for_status()) for _ in range(REPEATS))


def filled(bench, assets):
    from tenants.schemas import inside

    api = bench.organization(connected=False)
    columns = [{"name": name, "type": "text"} for name in TEN_CHECKS]
    api.create("assets", datasource="postgres", name="shop.public.orders", columns=columns)
    api.record(datasource="postgres", checks=TEN_CHECKS)
    with inside(api.organization), connection.cursor() as cursor:
        cursor.execute(COPY_ASSETS, [assets - 1])
        cursor.execute(COPY_RESULTS, [RESULTS_EACH])
        cursor.execute("VACUUM ANALYZE assets_dataasset, quality_validationresult")
    api.change(f"assets/{api.asset()['id']}", columns=[{"name": "id", "tags": ["rare"]}])

    client = Client()
    client.force_login(api.organization.memberships.get().user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    browser = requests.Session()
    browser.trust_env = False
    browser.cookies.set("sessionid", client.cookies["sessionid"].value)
    return {"admin": (browser, api.organization.admin_url()), "api": (api.session, api.base)}
