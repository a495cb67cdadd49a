from uuid import UUID

from uuid_utils.compat import uuid7


def new_id() -> UUID:
    """Ids sort by when they were made, so "newest first" needs no second index."""
    return uuid7()


def as_id(text: object) -> UUID | None:
    try:
        return UUID(str(text))
    except ValueError:
        return None
