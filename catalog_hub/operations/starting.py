"""What a process makes sure of before it takes work."""

import logging

from django.core.management import CommandError
from django.db import Error, connection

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
