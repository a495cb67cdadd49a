import os
import sys

from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "catalog_hub.settings")

application = get_wsgi_application()

from catalog_hub.operations.starting import require_master_key, settle_in  # noqa: E402 (it needs the apps loaded)

try:
    require_master_key()
except CommandError as error:
    sys.exit(f"catalog-hub: {error}")

_ = get_resolver().url_patterns  # or each process's first request would wait for the views to be imported
settle_in()
