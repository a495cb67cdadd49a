"""Prepares a web or worker process before it takes work."""

import gc
import logging

from django.core.management import CommandError
from django.db import Error, connection

from catalog_hub.database.pooling import SharedSessions
from integrations.connectors import connectors
from tenants import keys

logger = logging.getLogger(__name__)


def require_master_key() -> None:
    """Raise CommandError if the master key does not open the organizations' keys, or a pooler shares sessions.

    A database that is down or not yet migrated is only logged, since it may soon be there and `/readyz` reports it.
    """
    try:
        keys.check_master_key()
    except (keys.CannotUnseal, SharedSessions) as error:
        raise CommandError(str(error)) from None
    except Error as error:
        logger.warning("The master key could not be checked: %s", str(error).partition("\n")[0])
    finally:
        connection.close()  # The web server forks after this, and its children must not share the connection.


def warm_up() -> None:
    """Import the connectors, and exempt everything that is loaded so far from garbage collection.

    Each page of JSON would otherwise set off a scan of Django's whole heap. Call this before forking.
    """
    connectors()
    gc.collect()
    gc.freeze()
