"""Configures migrating, garbage collection, logs, metrics, e-mail and retention."""

import gc
import sys
from urllib.parse import urlsplit

from catalog_hub.settings.core import CATALOG_HUB_PUBLIC_URL, env

TENANT_BASE_MIGRATE_COMMAND = "catalog_hub.operations.migrating.Migrate"

# By default, Python looks for garbage after every 700 new objects, which slows each start and each page of JSON.
gc.set_threshold(100_000, 20, 20)
# By default, a thread whose query or request has been answered waits up to 5 ms for one that computes.
sys.setswitchinterval(0.001)

CATALOG_HUB_METRICS_TOKEN = env.CATALOG_HUB_METRICS_TOKEN

CATALOG_HUB_KEEP_HISTORY_DAYS = env.CATALOG_HUB_KEEP_HISTORY_DAYS
CATALOG_HUB_KEEP_RESULTS_DAYS = env.CATALOG_HUB_KEEP_RESULTS_DAYS

_smtp_security = env.CATALOG_HUB_SMTP_SECURITY
_usual_port = {"starttls": 587, "tls": 465, "none": 25}[_smtp_security]
EMAIL_HOST = env.CATALOG_HUB_SMTP_HOST
EMAIL_PORT = _usual_port if env.CATALOG_HUB_SMTP_PORT is None else env.CATALOG_HUB_SMTP_PORT
EMAIL_HOST_USER = env.CATALOG_HUB_SMTP_USER
EMAIL_HOST_PASSWORD = env.CATALOG_HUB_SMTP_PASSWORD
EMAIL_USE_TLS, EMAIL_USE_SSL = _smtp_security == "starttls", _smtp_security == "tls"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.CATALOG_HUB_EMAIL_FROM or f"catalog-hub@{urlsplit(CATALOG_HUB_PUBLIC_URL).hostname}"

_level = env.CATALOG_HUB_LOG_LEVEL.upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"organization": {"()": "catalog_hub.operations.logs.NameOrganization"}},
    "formatters": {
        "text": {"()": "catalog_hub.operations.logs.TextFormatter"},
        "json": {"()": "catalog_hub.operations.logs.JsonFormatter"},
    },
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "filters": ["organization"],
            "formatter": env.CATALOG_HUB_LOG_FORMAT,
        }
    },
    "root": {"handlers": ["console"], "level": _level},
    "loggers": {
        **{name: {"level": "WARNING"} for name in ("axes", "celery", "kombu", "pgmq", "django_celery_beat")},
        "integrations": {"level": "DEBUG" if _level == "INFO" else _level},  # Each one's `logging_level` decides.
        "kombu.connection": {"level": "ERROR"},  # It warns that pgmq:// names no host.
        "urllib3": {"level": "ERROR"},  # It quotes URLs, and a webhook's URL is a secret.
    },
}
