"""Stores kept events whenever a change to the datasources gives their namespace a taker."""

from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from tenants.assets.models import Datasource
from tenants.openlineage.unclaimed import store_those_now_taken
from tenants.schemas import current_organization, inside


@receiver([post_save, post_delete], sender=Datasource)
def store_kept_events(**_: Any) -> None:
    organization = current_organization()

    def store() -> None:
        with inside(organization):
            store_those_now_taken()

    # If this fails, the events stay on the admin's page, where a claim tries again.
    transaction.on_commit(store, robust=True)
