"""A connector's memory of its integration, sealed like a secret, since it holds minted tokens."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

from integrations.connectors.base.ledger import Ledger
from integrations.models import CatalogIntegration
from integrations.sync.ledgers import PassingLedger, StoredLedger

FIELD = "sealed_memory"


class PassingMemory:
    """For settings that are only being tried: nothing is read from the integration, or kept."""

    def __init__(self) -> None:
        self.ledger: Ledger = PassingLedger()
        self._values: dict[str, Any] = {}
        self._threads = threading.RLock()

    def get(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def set(self, key: str, value: Any) -> None:
        self._values = _with(self._values, key, value)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._threads:
            yield


class StoredMemory(PassingMemory):
    def __init__(self, integration: CatalogIntegration, hide: Callable[[Any], None]) -> None:
        super().__init__()
        self.ledger = StoredLedger(integration)
        self._hide = hide
        self._id = integration.id
        self._secrets = integration.unseal("sealed_secrets")
        self._row = CatalogIntegration.objects.select_related("organization").filter(
            id=integration.id, endpoint=integration.endpoint, config=integration.config
        )
        self._load(integration)

    def set(self, key: str, value: Any) -> None:
        with transaction.atomic():
            row = self._unchanged(self._row.select_for_update(no_key=True, of=["self"]).first())
            self._load(row)
            super().set(key, value)
            self._hide_tokens(self._values)
            if row:
                row.seal(FIELD, self._values)
                row.save(update_fields=[FIELD])

    @contextmanager
    def lock(self) -> Iterator[None]:
        # A session lock, so that no transaction is open during the call that it guards.
        key = self._id.int % 2**63
        with self._threads, connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [key])
            try:
                self._load(self._unchanged(self._row.first()))
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])

    def _unchanged(self, row: CatalogIntegration | None) -> CatalogIntegration | None:
        """Once the integration has other settings or secrets, what we learn under these must not be stored.

        The secrets are compared unsealed, since rotating a key changes their ciphertext alone.
        """
        return row if row and row.unseal("sealed_secrets") == self._secrets else None

    def _load(self, row: CatalogIntegration | None) -> None:
        if row:
            self._values = row.unseal(FIELD)
            self._hide_tokens(self._values)

    def _hide_tokens(self, values: dict[str, Any]) -> None:
        for key, value in values.items():
            if isinstance(value, dict):
                self._hide_tokens(value)
            elif key.endswith("token"):
                self._hide(value)


def _with(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    return {name: each for name, each in {**values, key: value}.items() if each is not None}
