"""Configures Celery. The work is in tables and a task only wakes a worker, so none is retried and no result is kept."""

import os
import ssl
from typing import Any

from celery.schedules import crontab
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from catalog_hub.settings.core import DATABASE_URL, env


def _pgmq_conninfo(url: str) -> str:
    """Return a connection string from which PGMQ rebuilds all of the database's URL.

    PGMQ keeps only the host, port, database, user and password, and pastes them unquoted into a string of its own,
    with the password last. Kombu's transport has no option for anything else, so without this the broker would connect
    with no `sslmode` or certificate. We therefore quote each value twice, and append the other options to the password.
    """
    given = conninfo_to_dict(url)
    five = {name: given.pop(name, "") for name in ("host", "port", "dbname", "user", "password")}
    quoted = {name: make_conninfo("", **{name: value}).removeprefix(f"{name}=") for name, value in five.items()}
    quoted["password"] += f" {make_conninfo('', **given)}"
    return make_conninfo("", **quoted)


os.environ.setdefault("LOGURU_LEVEL", "WARNING")  # If loguru is installed, PGMQ logs each call through it.

CATALOG_HUB_WEB_PROCESSES = env.CATALOG_HUB_WEB_PROCESSES
CATALOG_HUB_WORKER_THREADS = env.CATALOG_HUB_WORKER_THREADS
CATALOG_HUB_WORKER_PROCESSES = env.CATALOG_HUB_WORKER_PROCESSES

CELERY_BROKER_URL = env.CELERY_BROKER_URL
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"visibility_timeout": 120}
if CELERY_BROKER_URL == "pgmq://":
    CELERY_BROKER_TRANSPORT_OPTIONS |= {
        "conn_string": _pgmq_conninfo(DATABASE_URL),
        "init_extension": False,
        "use_notify": True,  # `HubCelery` turns it off for senders.
        "notify_throttle_interval_ms": 0,  # A throttled message would wait for the next poll.
        "wait_time_seconds": 0,
        "pool_timeout": 3,
    }
else:
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"socket_connect_timeout": 2, "socket_timeout": 10}
if CELERY_BROKER_URL.startswith("rediss://"):
    # Kombu would accept any certificate. A URL's own `ssl_` options replace these, and redis-py then verifies too.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_RESULT_EXPIRES = None  # Otherwise beat would schedule a task that cleans up results.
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
    "Let passes expire and waivers end": {
        "task": "tenants.quality.tasks.sweep",
        "schedule": 5.0,
        "options": {"expire_seconds": 10},
    },
    "Hourly discovery": {"task": "integrations.tasks.start_hourly_runs", "schedule": crontab(minute="7")},
    "Send alerts": {
        "task": "catalog_hub.operations.tasks.watch_integrations",
        "schedule": 10.0,
        "options": {"expire_seconds": 30},
    },
    "Retry invitations and password resets": {
        "task": "catalog_hub.operations.tasks.sweep_account_mail",
        "schedule": 20.0,
        "options": {"expire_seconds": 30},
    },
    "Cancel the links that expired tokens could read": {
        "task": "tenants.tasks.cancel_links_of_expired_tokens",
        "schedule": 10.0,
        "options": {"expire_seconds": 30},
    },
    "Remove what is past its retention": {
        "task": "catalog_hub.operations.tasks.apply_retention",
        "schedule": crontab(hour="3", minute="37"),
    },
}
