"""What a process does before it takes work."""

import gc
import logging

from django.core.management import CommandError
from django.db import Error, connection

from integrations.connectors import connectors
from tenants import keys

logger = logging.getLogger(__name__)


def require_master_key() -> None:
    """A database that is down or not yet migrated is no reason to stop: `/readyz` tells, and it may soon be there."""
    try:
        keys.check_master_key()
    except keys.CannotUnseal as error:
        raise CommandError(str(error)) from None
    except Error as error:
        logger.warning("The master key could not be checked: %s", str(error).partition("\n")[0])
    finally:
        connection.close()  # the web server forks after this


def settle_in() -> None:
    """Import what the first piece of work would, and put all that is loaded out of the cycle collector's sight.

    Each page of JSON would otherwise set off a scan of Django's whole heap. Call this before forking.
    """
    connectors()
    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
