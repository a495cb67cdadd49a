"""What we have written on a table. It goes by the table and not the asset, so a twin takes over where one left off."""

from dataclasses import asdict, dataclass, field
from typing import Any

from integrations.connectors.knowledge_catalog.names import TableName
from integrations.connectors.knowledge_catalog.workspace import Notebook

MAX_CHANGES = 200


@dataclass
class Record:
    """Each write is noted as unsure before it is sent, so that no crash leaves something that we cannot remove."""

    asset: str = ""  # the one that was exported last
    region: str = ""
    columns: dict[str, str | None] = field(default_factory=dict)  # Google's spelling; None if it has no such column
    aspects: dict[str, Any] = field(default_factory=dict)  # data by "type" or "type@path"; None if unsure
    links: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id: its `label`, and whether it is `sure`
    linked_by_others: list[str] = field(default_factory=list)  # the ids that ours would have
    # An export can take many turns. These say at its end what it did, and whether the engine has heard of it.
    changes: list[str] = field(default_factory=list)
    revision: int = 0

    @property
    def is_empty(self) -> bool:
        return not (self.aspects or self.links)

    def note(self, *changes: str) -> None:
        self.changes = [*self.changes, *changes][:MAX_CHANGES]
        self.revision += len(changes)


def key_of(table: TableName) -> str:
    return f"table {table}"


def load(notes: Notebook, table: TableName) -> Record:
    return Record(**notes.get(key_of(table)) or {})


def store(notes: Notebook, table: TableName, record: Record) -> None:
    notes.put({key_of(table): asdict(record)})
