"""Configures keys, what the hub may reach, its own hosts, TLS and the middleware."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from catalog_hub.environment import NOT_SET
from catalog_hub.local import state
from catalog_hub.settings.core import CATALOG_HUB_HOME, CATALOG_HUB_PUBLIC_URL, env

SECRET_KEY = env.CATALOG_HUB_SECRET_KEY

# With no master key in the environment, the state folder's is read at each use, so that a rotation needs no restart.
CATALOG_HUB_KEYS_FILE = CATALOG_HUB_HOME / state.KEYS_FILE
CATALOG_HUB_MASTER_KEY = env.CATALOG_HUB_MASTER_KEY
if not (CATALOG_HUB_MASTER_KEY or state.read(CATALOG_HUB_KEYS_FILE).get("CATALOG_HUB_MASTER_KEY")):
    raise ImproperlyConfigured(f"CATALOG_HUB_MASTER_KEY {NOT_SET}")
CATALOG_HUB_PREVIOUS_MASTER_KEY = env.CATALOG_HUB_PREVIOUS_MASTER_KEY

DATASOURCE_NETWORK_ALLOWLIST = env.DATASOURCE_NETWORK_ALLOWLIST
CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS = env.CATALOG_HUB_AMBIENT_CREDENTIALS_ORGS
# If set, every call to Google goes to this origin: a private endpoint, a proxy or a mock server.
CATALOG_HUB_GOOGLE_API_URL = env.CATALOG_HUB_GOOGLE_API_URL.rstrip("/")
CATALOG_HUB_OUTBOUND_PROXY = env.CATALOG_HUB_OUTBOUND_PROXY
CATALOG_HUB_NO_PROXY = env.CATALOG_HUB_NO_PROXY

_public = urlsplit(CATALOG_HUB_PUBLIC_URL)
_public_host = f"[{_public.hostname}]" if ":" in (_public.hostname or "") else _public.hostname
ALLOWED_HOSTS = [_public_host, "localhost", "127.0.0.1", "[::1]", *env.CATALOG_HUB_ALLOWED_HOSTS]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

# The hub speaks plain HTTP, so an https address means a proxy in front of it.
_behind_tls = _public.scheme == "https"
CATALOG_HUB_PROXY_COUNT = int(_behind_tls) if env.CATALOG_HUB_PROXY_COUNT is None else env.CATALOG_HUB_PROXY_COUNT
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _behind_tls
if _behind_tls:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    # Scripts are not redirected: their token has already been sent, and a redirect would lose the body of a POST.
    SECURE_REDIRECT_EXEMPT = [r"^api/", r"^cli/"]
    SECURE_HSTS_SECONDS = env.CATALOG_HUB_HSTS_SECONDS
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

MIDDLEWARE = [
    "catalog_hub.operations.probes.answer_probes",
    "catalog_hub.operations.hosts.explain_unknown_host",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tenants.middleware.public_schema",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "tenants.body_limits.LimitForms",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "catalog_hub.admin.ended_sessions.explain_ended_session",
    "tenants.actors.remember_request",
    "tenants.middleware.organization_admin",
]
