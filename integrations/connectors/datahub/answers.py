"""These functions read GraphQL answers, where any object may be null and a failed field looks like an empty one."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from integrations.connectors.base import Deprecation
from integrations.connectors.datahub.client import Answer

Json = dict[str, Any]
T = TypeVar("T")
DBT = "urn:li:dataset:(urn:li:dataPlatform:dbt,"


def inside(entity: Json, aspect: str, field: str) -> Any:
    holder = entity.get(aspect)
    return holder.get(field) if holder else None


def is_live(entity: Json | None) -> bool:
    """Say whether a dataset exists and is not deleted. DataHub keeps `exists` true after a soft delete."""
    return bool(entity and entity.get("exists") and not inside(entity, "status", "removed"))


def siblings(entity: Json) -> list[Json]:
    """Return the dataset's siblings that are not deleted."""
    listed = inside(entity, "siblings", "siblings") or ()
    return [each for each in listed if each and not inside(each, "status", "removed")]


def deprecation_of(family: Sequence[Json]) -> Deprecation:
    """Return the deprecation of a dataset and its siblings. Undoing one leaves its note behind."""
    notes = [each["deprecation"].get("note") for each in family if inside(each, "deprecation", "deprecated")]
    return Deprecation(bool(notes), next(filter(None, notes), ""))


def failures(answer: Answer) -> Iterator[tuple[int | None, list[Any], str]]:
    """Yield for each error the position of its entity (None if it concerns all), the path inside that, and its text."""
    for error in answer.errors:
        path = error.get("path") or []
        depth = next((depth for depth, step in enumerate(path) if isinstance(step, int)), None)
        text = Answer({}, [error]).problem
        yield (None, [], text) if depth is None else (path[depth], path[depth + 1 :], text)


def whole(entities: Sequence[T | None], answer: Answer) -> list[T]:
    """Return the entities that no error touched."""
    spoiled = {index for index, _, _ in failures(answer)}
    return [] if None in spoiled else [each for index, each in enumerate(entities) if each and index not in spoiled]
