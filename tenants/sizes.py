"""Measures rows in the database, so that callers load them by size and not by count. One row can hold megabytes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from django.db.models import Func, IntegerField, Model, QuerySet
from more_itertools import chunked, constrained_batches

from tenants.bulk import to_json

# This much stored JSON takes some five to ten times as much memory once it is loaded.
BATCH_BYTES = 8 * 1024 * 1024
MEASURED_AT_ONCE = 500
TEXT_COPIES, VALUE_BYTES, COLLECTION_BYTES = 4, 60, 250

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class JsonSize(Func):
    """Gives the bytes of some JSON columns. Taking the empty path unpacks a value, which is stored compressed."""

    template = "(pg_column_size(%(expressions)s #> '{}'))"
    arg_joiner = " #> '{}') + pg_column_size("
    output_field = IntegerField()


def json_size(value: Any) -> int:
    """Return the bytes of a value as JSON."""
    return len(to_json(value))


def memory_for(value: Any) -> int:
    """Estimate the memory that it takes to load a JSON value, change it and store it again."""
    text = to_json(value)
    return TEXT_COPIES * len(text) + VALUE_BYTES * text.count(b",") + COLLECTION_BYTES * sum(map(text.count, b"{["))


def with_sizes(items: Iterable[T], measure: Callable[[list[T]], Iterable[int]]) -> Iterator[tuple[T, int]]:
    """Yield each item with its bytes. They are measured some at a time, and only as needed."""
    return (pair for some in chunked(items, MEASURED_AT_ONCE) for pair in zip(some, measure(some), strict=True))


def batches_by_size(
    items: Iterable[T], measure: Callable[[list[T]], Iterable[int]], max_count: int | None = None
) -> Iterator[list[T]]:
    """Yield the items in order, in batches of at most BATCH_BYTES or of one item."""
    for batch in constrained_batches(with_sizes(items, measure), BATCH_BYTES, max_count, itemgetter(1), strict=False):
        yield [item for item, _ in batch]


def id_batches(rows: QuerySet[Any, Any], large_fields: Sequence[str]) -> Iterator[list[Any]]:
    """Yield the ids of the rows in order, in batches that are small enough to load."""

    def measure(ids: list[Any]) -> list[int]:
        sizes = dict(rows.model._default_manager.filter(pk__in=ids).values_list("pk", JsonSize(*large_fields)))
        return [sizes.get(id, 0) for id in ids]

    return batches_by_size(rows.values_list("pk", flat=True), measure)


def batches_of(rows: QuerySet[M], large_fields: Sequence[str]) -> Iterator[QuerySet[M]]:
    """Yield the rows in no particular order, in batches that are small enough to load."""
    return (rows.model._default_manager.filter(pk__in=ids) for ids in id_batches(rows, large_fields))


def loaded_in_batches(rows: QuerySet[M], large_fields: Sequence[str]) -> Iterator[M]:
    """Yield the rows in no particular order, with one batch in memory at a time."""
    return chain.from_iterable(batches_of(rows, large_fields))
