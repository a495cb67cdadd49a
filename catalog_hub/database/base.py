"""Extends django-tenants' backend, so that it refuses shared sessions and finds pg_trgm in any schema."""

import threading
from functools import partial
from typing import Any

import psycopg
from django.db.backends.postgresql.base import ServerBindingCursor
from django.db.backends.utils import CursorWrapper
from django_tenants.postgresql_backend import base

from catalog_hub.database.loaders import JsonLoader, UtcLoader
from catalog_hub.database.pooling import claim_session, current_session, require_own_sessions
from catalog_hub.database.trigrams import trigram_schema

# Compiling one of the hub's queries takes longer than running it, and the default compression is slow.
TUNING = """
    SET jit = off;
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND source = 'default' AND 'lz4' = ANY(enumvals)
"""
# The check takes a second connection, so a process's threads share its outcome.
_checked_addresses: set[tuple[str, ...]] = set()
_checking = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> psycopg.Connection[Any]:
        connect = partial(super().get_new_connection, conn_params)
        # This comes before the lock, so that threads do not queue up to wait for a server that does not answer.
        connection = connect()
        try:
            with _checking:
                if self._address not in _checked_addresses:
                    require_own_sessions(connection, connect)
                    _checked_addresses.add(self._address)
            self._session = claim_session(connection)
            self._trigram_schema = trigram_schema(connection)
            connection.execute(TUNING)
            connection.adapters.register_loader("timestamptz", UtcLoader)
            connection.adapters.register_loader("json", JsonLoader)
        except BaseException:
            connection.close()
            raise
        return connection

    def is_usable(self) -> bool:
        """Say whether the connection still has its session. Django asks this once in each request and task.

        If it has not, a pooler may have changed its mode, so the address is checked again before any thread uses it.
        """
        try:
            has_its_session = current_session(self.connection) == self._session
        except psycopg.Error:
            has_its_session = False
        if not has_its_session:
            _checked_addresses.discard(self._address)
        return has_its_session and self._address in _checked_addresses

    def server_binding_cursor(self) -> CursorWrapper:
        """Return a cursor that sends parameters apart from the statement. Quoting a large one makes several copies."""
        self.cursor().close()  # This sets the search path.
        return self._prepare_cursor(ServerBindingCursor(self.connection))  # type: ignore[call-arg]

    @property
    def _address(self) -> tuple[str, ...]:
        return tuple(self.settings_dict[part] for part in ("HOST", "PORT", "NAME", "USER"))

    def _get_cursor_search_paths(self) -> list[str]:
        schemas = super()._get_cursor_search_paths()
        if self._trigram_schema and self._trigram_schema not in schemas:
            schemas.append(self._trigram_schema)
        return schemas
