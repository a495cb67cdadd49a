from django.urls import re_path

from catalog_hub.operations import health

urlpatterns = [re_path(r"^healthz/?$", health.alive)]
