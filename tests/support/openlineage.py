"""Small OpenLineage events, shaped as dbt-ol and Airflow send them, and sending them."""

import json

from tenants.schemas import inside
from tests.support.result_files import at

NAMESPACE = "postgres://db:5432"
ORDERS, PAYMENTS = "shop.public.orders", "shop.public.payments"


def dataset(name, *assertions, namespace=NAMESPACE):
    facets = {"dataQualityAssertions": {"assertions": list(assertions)}} if assertions else {}
    return {"namespace": namespace, "name": name, "facets": facets}


def assertion(name, success, **fields):
    return {"assertion": "not_null", "name": name, "success": success, "severity": "error", **fields}


def event(state, inputs=(), outputs=(), hour=0, job="nightly.load", job_facets=None, **run_facets):
    return {
        "eventTime": at(hour),
        "eventType": state,
        "inputs": list(inputs),
        "job": {"namespace": "default", "name": job, "facets": job_facets or {}},
        "outputs": list(outputs),
        "run": {"runId": "01a2aeec-38aa-71da-ad83-69df6c8c7a9e", "facets": run_facets},
    }


def task(state, *inputs, operator="SQLColumnCheckOperator", map_index=None, job="nightly.check", **fields):
    airflow = {"task": {"operator_class": operator}, "taskInstance": {"map_index": map_index}}
    return event(state, inputs, job=job, airflow=airflow, **fields)


def checked(success, hour=0, table=ORDERS, namespace=NAMESPACE, name="id", **fields):
    """An Airflow task with one check."""
    its_table = dataset(table, assertion(name, success), namespace=namespace)
    return task("COMPLETE" if success else "FAIL", its_table, hour=hour, **fields)


def dbt(state, inputs=(), outputs=(), kind="TEST", node=None, **fields):
    facets = {"jobType": {"integration": "DBT", "jobType": kind}, "dbt_node": node or {}}
    return event(
        state, inputs, outputs, job_facets=facets, dbt_run={"invocation_id": "i", "project_name": "shop"}, **fields
    )


def lines(*events):
    return "".join(f"{json.dumps(each)}\n" for each in events).encode()


def send(api, body, query="", **headers):
    data = body if isinstance(body, bytes) else json.dumps(body)
    return api.client.post(f"/api/v1/lineage{query}", data, "application/json", headers=headers)


def upstream_of(api, name):
    from tenants.lineage.models import Edge

    with inside(api.organization):
        return sorted(Edge.objects.filter(target__name=name).values_list("name", flat=True))
