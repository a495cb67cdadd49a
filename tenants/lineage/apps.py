"""Configures the Django app."""

from django.apps import AppConfig


class LineageConfig(AppConfig):
    name = "tenants.lineage"

    def ready(self) -> None:
        from tenants.lineage import receivers  # noqa: F401
