"""Looks up the attribute types that the hub reads or writes, as this Collibra defines them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from django.utils.functional import cached_property

from integrations.connectors.base import NeedsPerson
from integrations.connectors.base.html_text import html_to_text, text_to_html
from integrations.connectors.collibra.client import Client, Row
from integrations.connectors.collibra.settings import CollibraSettings, MappedAttribute

DATA_TYPE = "Technical Data Type"


@dataclass(frozen=True)
class AttributeType:
    id: str
    is_html: bool = False
    is_date: bool = False

    @classmethod
    def of(cls, row: Row) -> "AttributeType":
        is_date = row.get("attributeTypeDiscriminator") == "DateAttributeType"
        return cls(row["id"], row.get("stringType") == "RICH_TEXT", is_date)

    def plain(self, value: object) -> object:
        """Return a value with its HTML turned into text, or its timestamp into a date."""
        if self.is_date:  # REST gives a date in milliseconds, and GraphQL in ISO 8601.
            moment = datetime.fromtimestamp(value / 1000, UTC) if isinstance(value, int | float) else value
            return str(moment)[:10]
        return html_to_text(value) if self.is_html and isinstance(value, str) else value

    def text_of(self, values: Iterable[object]) -> str:
        return "\n\n".join(text for value in values if (text := str(self.plain(value)).strip()))

    def encode(self, text: str) -> str:
        return text_to_html(text) if self.is_html else text


class AttributeTypes:
    def __init__(self, client: Client, settings: CollibraSettings) -> None:
        self.client, self.settings = client, settings

    @cached_property
    def description(self) -> AttributeType | None:
        """Return the type of descriptions, or None if they are not synced."""
        if not self.settings.sync_descriptions:
            return None
        return self._required(self.settings.type_ids.description, "Description", "type_ids.description")

    @cached_property
    def data_type(self) -> AttributeType | None:
        """Return the type of a column's data type, or None if this Collibra has none."""
        return self._find(self.settings.type_ids.data_type, DATA_TYPE)

    @cached_property
    def mapped(self) -> list[tuple[MappedAttribute, AttributeType]]:
        """Return each mapped attribute with its type. A missing type raises, since reading on would remove its tags."""
        mappings = self.settings.mapped_attributes
        return [(each, self._required(each.id, each.name, "mapped_attributes")) for each in mappings]

    def named(self, name: str) -> AttributeType | None:
        return self._find("", name)

    def _required(self, id: str, name: str, setting: str) -> AttributeType:
        if found := self._find(id, name):
            return found
        self.client.check_endpoint()
        called = f"{name} ({id})" if name and id else name or id
        raise NeedsPerson(f"Collibra has no attribute type {called}. Check {setting}.")

    def _find(self, id: str, name: str) -> AttributeType | None:
        row = self.client.find(f"/attributeTypes/{id}" if id else f"/attributeTypes/name/{quote(name, safe='')}")
        return AttributeType.of(row) if row else None
