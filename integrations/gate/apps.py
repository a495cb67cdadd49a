from django.apps import AppConfig


class GateConfig(AppConfig):
    name = "integrations.gate"
    verbose_name = "Gate"
