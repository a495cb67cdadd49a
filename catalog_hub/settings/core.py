"""Reads the environment, and configures the apps, the database, templates and the API."""

from pathlib import Path

import dj_database_url
import django_stubs_ext

from catalog_hub import __version__
from catalog_hub.environment import read_environment
from catalog_hub.local.state import default_home

django_stubs_ext.monkeypatch()

env = read_environment()

HUB_VERSION = __version__
PACKAGE_DIR = Path(__file__).resolve().parent.parent
CATALOG_HUB_HOME = default_home()
CATALOG_HUB_PUBLIC_URL = env.CATALOG_HUB_PUBLIC_URL

SHARED_APPS = [
    "unfold",  # It comes before django_tenants, which also ships admin templates.
    "unfold.contrib.filters",
    "django_tenants",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_celery_beat",
    "django_filters",
    "drf_spectacular",
    "rest_framework",
    "tenants",
    "tenants.reporting",
    "integrations",
    "integrations.gate",
    "catalog_hub",
    "catalog_hub.operations",
]
TENANT_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",  # Each organization has its own change history.
    "tenants.assets",
    "tenants.quality",
    "tenants.lineage",
    "tenants.openlineage",
]
INSTALLED_APPS = list(dict.fromkeys(SHARED_APPS + TENANT_APPS))

TENANT_MODEL = "tenants.Organization"
TENANT_LIMIT_SET_CALLS = True
SHOW_PUBLIC_IF_NO_TENANT_FOUND = True
DATABASE_URL = env.DATABASE_URL
DATABASES = {
    "default": dj_database_url.parse(
        DATABASE_URL, engine="catalog_hub.database", conn_max_age=300, conn_health_checks=True
    )
}
DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DATABASE_ROUTERS = ["django_tenants.routers.TenantSyncRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

ROOT_URLCONF = "catalog_hub.urls"
WSGI_APPLICATION = "catalog_hub.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The templates are inside the package when it is installed from a wheel, and beside it in a checkout.
        "DIRS": [PACKAGE_DIR / "templates", PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Files are served from the installed packages, so there is no collectstatic step.

TIME_ZONE = "UTC"
USE_TZ = True
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["tenants.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [
        "rest_framework.permissions.IsAuthenticated",
        "tenants.api.authentication.WithinLimits",
    ],
    "DEFAULT_PARSER_CLASSES": ["tenants.api.parsing.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["tenants.api.rendering.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "tenants.api.parsing.LenientNegotiation",
    "DEFAULT_FILTER_BACKENDS": ["tenants.api.filtering.FilterBackend"],
    "DEFAULT_METADATA_CLASS": None,  # /api/v1/schema describes the routes, so OPTIONS need not.
    "DEFAULT_PAGINATION_CLASS": "tenants.api.pagination.KeysetPagination",
    "DEFAULT_SCHEMA_CLASS": "tenants.api.schema.HubSchema",
    "DEFAULT_THROTTLE_CLASSES": ["tenants.api.throttling.TokenThrottle"],
    "EXCEPTION_HANDLER": "tenants.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Catalog Hub",
    "DESCRIPTION": (
        "Quality results in, catalog badges out. Send `Authorization: Bearer TOKEN`; `/api/v1/me` gives the token's "
        "`organization_id`. A path works with or without its last slash."
    ),
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": r"/api/v1(/organizations/[^/]+)?",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "PREPROCESSING_HOOKS": ["tenants.api.routing.without_optional_slash"],
    "POSTPROCESSING_HOOKS": ["drf_spectacular.hooks.postprocess_schema_enum_id_removal"],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}
