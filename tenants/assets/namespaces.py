"""Knows how OpenLineage's namespaces are spelled, and decides which datasource takes each.

A namespace says where a table lies, as in `postgres://db.example.com:5432` or `bigquery`.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tenants.assets import naming
from tenants.inputs import CONTROL_CHARACTERS

if TYPE_CHECKING:
    from tenants.assets.models import Datasource

MAX_LENGTH = 200
_PARAMETERS = re.compile(r"[?;&][\w. -]+=")
_SCHEME = re.compile(r"[\w+.:-]*?://|jdbc:oracle:\w+:")
_AZURE_CONTAINER = re.compile(r"(abfs|wasb)s?://[\w-]+@[^@]*")  # What stands before this @ is no credential.


def plain_namespace(text: str) -> str:
    """Return a namespace as it is stored and compared: in lower case, and without a user, password or parameters."""
    address = _PARAMETERS.split(CONTROL_CHARACTERS.sub("", text).strip().lower(), maxsplit=1)[0]
    if "@" in address and not _AZURE_CONTAINER.fullmatch(address):
        scheme = _SCHEME.match(address)
        address = (scheme[0] if scheme else "") + address.rpartition("@")[2]
    return address[:MAX_LENGTH].rstrip("/ ") or "default"


def platform_of(namespace: str) -> str:
    return naming.platform_of(re.split("[:+]", re.sub("^(jdbc|arn:aws):", "", namespace), maxsplit=1)[0])


def listed_by(datasource: "Datasource") -> list[str]:
    return datasource.config.get("openlineage_namespaces", [])


def taker_of(namespace: str, datasources: Sequence["Datasource"]) -> "Datasource | None":
    """Return the datasource that lists the namespace, or else its platform's only one, unless that lists others."""
    if listing := next((each for each in datasources if namespace in listed_by(each)), None):
        return listing
    platform = platform_of(namespace)
    alike = [each for each in datasources if each.platform == platform]
    return alike[0] if len(alike) == 1 and not listed_by(alike[0]) else None
