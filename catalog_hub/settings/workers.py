"""Celery. Tasks only wake a worker, since the work is in tables, so no result is kept and none is retried."""

import os
from typing import Any

from celery.schedules import crontab
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from catalog_hub.settings import env
from catalog_hub.settings.core import DATABASE_URL


def _pgmq_conninfo(url: str) -> str:
    """PGMQ keeps five values and pastes them, unquoted, into a connection string of its own.

    So each is quoted once more, and the other options, such as sslmode, ride behind the password.
    """
    given = conninfo_to_dict(url)
    five = {name: given.pop(name, "") for name in ("host", "port", "dbname", "user", "password")}
    quoted = {name: make_conninfo("", **{name: value}).removeprefix(f"{name}=") for name, value in five.items()}
    quoted["password"] += f" {make_conninfo('', **given)}"
    return make_conninfo("", **quoted)


os.environ.setdefault("LOGURU_LEVEL", "WARNING")  # PGMQ logs each call there, if loguru happens to be installed

CATALOG_HUB_WEB_PROCESSES = env.number("CATALOG_HUB_WEB_PROCESSES", 2, least=1)
CATALOG_HUB_WORKER_THREADS = env.number("CATALOG_HUB_WORKER_THREADS", 32, least=1)
CATALOG_HUB_WORKER_PROCESSES = env.number("CATALOG_HUB_WORKER_PROCESSES", 2, least=1)

CELERY_BROKER_URL = env.broker_url("CELERY_BROKER_URL", "pgmq://")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"visibility_timeout": 120}
if CELERY_BROKER_URL == "pgmq://":
    CELERY_BROKER_TRANSPORT_OPTIONS |= {
        "conn_string": _pgmq_conninfo(DATABASE_URL),
        "init_extension": False,
        "use_notify": True,
        "notify_throttle_interval_ms": 0,  # or a message soon after another would wait for the next poll
        "wait_time_seconds": 0,
        "pool_timeout": 3,
    }
else:
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"socket_connect_timeout": 2, "socket_timeout": 10}

CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_RESULT_EXPIRES = None  # or beat would schedule the cleaning of results
CELERY_TASK_DEFAULT_QUEUE = "network"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE = {
    "Wake lanes that have work due": {
        "task": "integrations.tasks.sweep",
        "schedule": 3.0,
        "options": {"expire_seconds": 10},
    },
    "Hourly discovery": {"task": "integrations.tasks.start_hourly_runs", "schedule": crontab(minute="7")},
    "Send alerts": {
        "task": "catalog_hub.operations.tasks.watch_integrations",
        "schedule": 10.0,
        "options": {"expire_seconds": 30},
    },
    "Remove what is past its retention": {
        "task": "catalog_hub.operations.tasks.apply_retention",
        "schedule": crontab(hour="3", minute="37"),
    },
}
