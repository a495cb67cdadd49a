from django.apps import AppConfig


class IntegrationsConfig(AppConfig):
    name = "integrations"
    verbose_name = "Catalogs"

    def ready(self) -> None:
        from integrations.connection import catalog_settings
        from integrations.setup import references  # noqa: F401
        from integrations.sync import receivers  # noqa: F401

        catalog_settings.register_all()
