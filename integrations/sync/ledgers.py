"""A connector's ledger, in rows."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID, uuid5

from integrations.models import CatalogIntegration, LedgerEntry
from tenants import bulk


class PassingLedger:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def read(self, keys: Collection[str]) -> dict[str, Any]:
        return {key: self._values[key] for key in keys if self._values.get(key) is not None}

    def write(self, values: Mapping[str, Any]) -> None:
        self._values.update(values)


class StoredLedger:
    def __init__(self, integration: CatalogIntegration) -> None:
        self._integration = integration

    def read(self, keys: Collection[str]) -> dict[str, Any]:
        return dict(LedgerEntry.objects.filter(id__in=self._ids(keys).values()).values_list("key", "value"))

    def write(self, values: Mapping[str, Any]) -> None:
        ids = self._ids(values)
        kept = [
            LedgerEntry(id=ids[key], integration=self._integration, key=key, value=value)
            for key, value in values.items()
            if value is not None
        ]
        bulk.upsert(kept, ["value"])
        if len(kept) < len(ids):
            LedgerEntry.objects.filter(id__in=[ids[key] for key in ids if values[key] is None]).delete()

    def _ids(self, keys: Collection[str]) -> dict[str, UUID]:
        """Made from the catalog's identity too, so that a turn which outlasts a move cannot mislead the next."""
        integration = self._integration
        identity = integration.connector_class.identity(integration.endpoint, integration.settings)
        return {key: uuid5(integration.id, f"{identity!r} {key}") for key in keys}
