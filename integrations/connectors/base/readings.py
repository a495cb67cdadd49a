"""Helps a verifier to spell equal values alike, and to tell whose a badge is by the page that it links to."""

import re
from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b

import orjson

from integrations.connectors.base.publishing import Update
from integrations.connectors.base.tables import Table
from integrations.connectors.base.verifying import Reading, Taken, Unreadable
from integrations.http.errors import Forbidden

Answer = Reading | Unreadable | Taken

_ASSET_PAGE = re.compile(r"/o/[^/\s]+/admin/assets/dataasset/[0-9a-f-]{36}/change/$")


def parts(values: Mapping[str, object]) -> dict[str, str]:
    """Return a badge's parts as text, without those that are unset."""
    return {name: str(value) for name, value in values.items() if value not in (None, "")}


def percentage(value: object) -> object:
    """Spell a pass rate with the two decimals that the hub writes. What is no number stays as it is."""
    try:
        return f"{round(float(str(value)), 2):g}%"
    except ValueError:
        return value


def fingerprint(value: object) -> str:
    """Return a short text that changes whenever this JSON does."""
    return blake2b(orjson.dumps(value), digest_size=8).hexdigest()


def hub_page(link: object) -> object:
    """Return a link to an asset's page without the hub's address, which may have changed. Any other stays as it is."""
    page = _ASSET_PAGE.search(str(link))
    return page[0] if page else link


def links_to_asset(link: object, table: Table) -> bool:
    """Say whether a badge links to this very asset, which proves that this hub wrote it for this table."""
    return hub_page(link) == hub_page(table.hub_url)


def links_to_another_organization(link: object, table: Table) -> bool:
    """Say whether another organization wrote a badge. A link that is merely cleared or spoilt does not show that."""
    return bool(_ASSET_PAGE.search(str(link))) and not table.is_ours(str(link))


def unless_forbidden(
    read: Callable[[Sequence[Update]], Sequence[Answer]], updates: Sequence[Update]
) -> Sequence[Answer]:
    """Read the badges, and count them all as unknown if the account lacks a privilege for that."""
    try:
        return read(updates)
    except Forbidden as error:
        return [Unreadable(str(error))] * len(updates)
