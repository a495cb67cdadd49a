"""Keys, hosts, sign-in, middleware and logs."""

from urllib.parse import urlsplit

from catalog_hub.settings import env
from catalog_hub.settings.core import CATALOG_HUB_PUBLIC_URL

SECRET_KEY = env.required("CATALOG_HUB_SECRET_KEY")
CATALOG_HUB_MASTER_KEY = env.required("CATALOG_HUB_MASTER_KEY")

DATASOURCE_NETWORK_ALLOWLIST = env.items("DATASOURCE_NETWORK_ALLOWLIST")
CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS = env.items("CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS")

_public = urlsplit(CATALOG_HUB_PUBLIC_URL)
_public_host = f"[{_public.hostname}]" if ":" in (_public.hostname or "") else _public.hostname
ALLOWED_HOSTS = [_public_host, "localhost", "127.0.0.1", "[::1]", *env.items("CATALOG_HUB_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tenants.middleware.public_schema",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tenants.middleware.organization_admin",
]

LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": env.text("CATALOG_HUB_LOG_LEVEL", "INFO").upper()},
    "loggers": {
        **{name: {"level": "WARNING"} for name in ("celery", "kombu", "pgmq", "django_celery_beat")},
        "kombu.connection": {"level": "ERROR"},  # it warns that pgmq:// names no host
    },
}
