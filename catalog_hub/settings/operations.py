"""Logs, metrics, e-mail and retention."""

from urllib.parse import urlsplit

from catalog_hub.settings import env
from catalog_hub.settings.core import CATALOG_HUB_PUBLIC_URL

CATALOG_HUB_METRICS_TOKEN = env.text("CATALOG_HUB_METRICS_TOKEN")

CATALOG_HUB_KEEP_HISTORY_DAYS = env.number("CATALOG_HUB_KEEP_HISTORY_DAYS", 30, most=36_500)
CATALOG_HUB_KEEP_RESULTS_DAYS = env.number("CATALOG_HUB_KEEP_RESULTS_DAYS", 0, most=36_500)

_smtp_security = env.choice("CATALOG_HUB_SMTP_SECURITY", "starttls", "tls", "none")
EMAIL_HOST = env.text("CATALOG_HUB_SMTP_HOST")
EMAIL_PORT = env.number("CATALOG_HUB_SMTP_PORT", {"starttls": 587, "tls": 465, "none": 25}[_smtp_security], most=65535)
EMAIL_HOST_USER = env.text("CATALOG_HUB_SMTP_USER")
EMAIL_HOST_PASSWORD = env.text("CATALOG_HUB_SMTP_PASSWORD")
EMAIL_USE_TLS, EMAIL_USE_SSL = _smtp_security == "starttls", _smtp_security == "tls"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text("CATALOG_HUB_EMAIL_FROM", f"catalog-hub@{urlsplit(CATALOG_HUB_PUBLIC_URL).hostname}")

_level = env.choice("CATALOG_HUB_LOG_LEVEL", "info", "debug", "warning", "error").upper()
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
            "formatter": env.choice("CATALOG_HUB_LOG_FORMAT", "text", "json"),
        }
    },
    "root": {"handlers": ["console"], "level": _level},
    "loggers": {
        **{name: {"level": "WARNING"} for name in ("axes", "celery", "kombu", "pgmq", "django_celery_beat")},
        "integrations": {"level": "DEBUG" if _level == "INFO" else _level},  # each one's `logging_level` decides
        "kombu.connection": {"level": "ERROR"},  # it warns that pgmq:// names no host
        "urllib3": {"level": "ERROR"},  # it quotes URLs, and a webhook's is a secret
    },
}
