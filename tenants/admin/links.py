from typing import Any

from django.urls import reverse


def page_of(instance: Any, view: str = "change") -> str:
    return reverse(f"admin:{instance._meta.app_label}_{instance._meta.model_name}_{view}", args=[instance.pk])
