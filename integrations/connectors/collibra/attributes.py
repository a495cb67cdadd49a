"""The attribute types that the hub reads or writes, as this instance defines them."""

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
        if self.is_date:  # in milliseconds from REST, and in ISO 8601 from GraphQL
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
        """None unless descriptions are synced."""
        if not self.settings.sync_descriptions:
            return None
        return self._required(self.settings.type_ids.description, "Description", "type_ids.description")

    @cached_property
    def data_type(self) -> AttributeType | None:
        """None if the instance has no such attribute."""
        return self._find(self.settings.type_ids.data_type, DATA_TYPE)

    @cached_property
    def mapped(self) -> list[tuple[MappedAttribute, AttributeType]]:
        """One that cannot be found stops the run, since reading on would take its tags away."""
        mappings = self.settings.mapped_attributes
        return [(each, self._required(each.id, each.name, "mapped_attributes")) for each in mappings]

    def _required(self, id: str, name: str, setting: str) -> AttributeType:
        if found := self._find(id, name):
            return found
        self.client.get("/users/current")  # raises if it is the endpoint that is wrong
        called = f"{name} ({id})" if name and id else name or id
        raise NeedsPerson(f"Collibra has no attribute type {called}. Check {setting}.")

    def _find(self, id: str, name: str) -> AttributeType | None:
        row = self.client.find(f"/attributeTypes/{id}" if id else f"/attributeTypes/name/{quote(name, safe='')}")
        return AttributeType.of(row) if row else None
