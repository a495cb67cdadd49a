"""Configures the Django app."""

from django.apps import AppConfig


class OpenLineageConfig(AppConfig):
    name = "tenants.openlineage"

    def ready(self) -> None:
        from tenants.openlineage import receivers  # noqa: F401
