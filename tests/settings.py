"""The real settings, on an environment of the tests' own. conftest.py fills in the database."""

import os

os.environ.update(
    CATALOG_HUB_GOOGLE_API_URL="http://127.0.0.1:9",  # no test may reach Google; its stand-in replaces this
    CATALOG_HUB_MASTER_KEY="master key for tests",
    CATALOG_HUB_SECRET_KEY="secret key for tests",
    CATALOG_HUB_PUBLIC_URL="http://testserver",
    CELERY_BROKER_URL="memory://",
    DATABASE_URL="postgresql://hub@%2Fnonexistent/postgres",
    DATASOURCE_NETWORK_ALLOWLIST="127.0.0.1",
    # The vendors' SDKs would otherwise report to their makers, or look for a cloud to be running in.
    DATAHUB_TELEMETRY_ENABLED="false",
    DATAHUB_REST_EMITTER_DEFAULT_ENDPOINT="RESTLI",
    NO_GCE_CHECK="true",
)

from catalog_hub.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would index the static files anew
