"""Declares the operations app, and connects its signal receivers."""

from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "catalog_hub.operations"
    verbose_name = "Organization"

    def ready(self) -> None:
        from catalog_hub.operations.accounts import mail  # noqa: F401
        from catalog_hub.operations.alerts import watching  # noqa: F401
        from catalog_hub.operations.audit import recording  # noqa: F401
        from catalog_hub.operations.notifications import changes, rules  # noqa: F401
