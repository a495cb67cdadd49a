"""The Celery application."""

import os
from typing import Any

from celery import Celery
from celery.signals import setup_logging, task_postrun, task_prerun, worker_init
from django.conf import settings
from django.db import connection

from tenants.schemas import leave_organization

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "catalog_hub.settings")

app = Celery("catalog_hub")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@task_prerun.connect
@task_postrun.connect
def start_in_public_schema(**_: Any) -> None:
    """Both pools would otherwise hand one task's schema to the next."""
    leave_organization()


@worker_init.connect
def prepare_worker(**_: Any) -> None:
    from catalog_hub.operations.starting import settle_in  # it needs the apps loaded

    settle_in()


@setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Having a receiver is what stops Celery from configuring logs its own way."""


def install_database_broker(**_: Any) -> None:
    """The default broker is a set of SQL functions in our own database; they can be installed only once."""
    if settings.CELERY_BROKER_URL != "pgmq://":
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace('pgmq')")
        if cursor.fetchone()[0] is None:
            from pgmq.install import install_pgmq_from_sql

            install_pgmq_from_sql(conn=connection.connection)
