from django.apps import AppConfig


class IntegrationsConfig(AppConfig):
    name = "integrations"
    verbose_name = "Catalogs"

    def ready(self) -> None:
        from integrations.sync import listeners  # noqa: F401
