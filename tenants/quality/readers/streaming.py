"""Reads a JSON file into dataclasses, as a stream.

Only what the dataclasses name is ever built. The rest, such as a manifest's macros or a list of failing
rows, passes by as parser events.
"""

import contextlib
import dataclasses
import math
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from itertools import chain
from types import UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_args, get_origin

import ijson
import more_itertools
import pydantic
from django.conf import settings

from tenants.inputs import field_path
from tenants.quality.readers.errors import Unusable
from tenants.quality.readers.files import ResultFile

# The parser reads an unfinished value from its start again with every chunk.
LONGEST_VALUE = 16 * 1024 * 1024
# Few enough events at a time that they stay in the processor's cache, and do not set off the garbage collector.
SLICE_SIZE = 8 * 1024
# These estimate the memory of what is kept. Text is copied several times on its way to the database.
RECORD_BYTES, COLLECTION_BYTES, VALUE_BYTES, TEXT_COPIES = 250, 150, 64, 7
_OPENING = frozenset({"start_map", "start_array"})
_CLOSING = frozenset({"end_map", "end_array"})

T = TypeVar("T")


class Events(chain[tuple[str, Any]]):
    """Yields the parser's events. A builder tells `keep` how much memory it keeps of them."""

    keep: Callable[[int], None]


# Takes a value's first event, and reads the rest of that value.
Builder = Callable[[str, Any, Events], Any]


class Elided(NamedTuple):
    """Stands for a list or object that was not read."""

    length: int


@dataclasses.dataclass
class Outline:
    """As much of an object as tells its format: its top-level keys, and the plain values of its `metadata`."""

    keys: set[str] = dataclasses.field(default_factory=set)
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)


class Misshapen(NamedTuple):
    """Stands for a value that is not of the shape that was asked for."""

    problem: str


class _Brief:
    """Marks a field whose lists and objects may hold cell values."""


Brief = Annotated[Any, _Brief]


class _Malformed(Exception):
    def __init__(self, problem: str, *path: object) -> None:
        self.problem, self.path = problem, list(path)

    def __str__(self) -> str:
        return f"At {field_path(*self.path)}: {self.problem}" if self.path else self.problem


def load(file: ResultFile, shape: type[T]) -> T:
    """Read the file into a dataclass of this shape. A null counts as a missing field."""
    with _parsing(file) as events:
        _require_object(file, next(events)[0])
        document = _builder(shape)("start_map", None, events)  # type: ignore[arg-type]
        next(events, None)  # This makes the parser look at whatever follows the object.
    return document


def load_each(file: ResultFile, shape: type[T]) -> Iterator[T | Misshapen]:
    """Read each value of a file that has one, a list of them, or one on each line. A misshapen one stops no other."""
    build = _builder(shape)  # type: ignore[arg-type]
    with _parsing(file, has_many=True) as events:
        for top in events:
            for event, value in _items(events) if top[0] == "start_array" else [top]:
                rest = Events(_rest_of_value(event, events))
                rest.keep = events.keep
                try:
                    yield build(event, value, rest)
                except _Malformed as error:
                    more_itertools.consume(rest)
                    yield Misshapen(str(error))


def outlines(file: ResultFile) -> Iterator[Outline]:
    """Yield the outline of the file's first object as it grows, key by key. That object may be in a list."""
    outline = Outline()
    with _parsing(file) as events:
        if (event := next(events)[0]) == "start_array":
            event = next(events)[0]
        _require_object(file, event)
        for key, event, value in _members(events):
            outline.keys.add(key)
            if key == "metadata" and event == "start_map":
                outline.metadata = {name: _brief(event, value, events) for name, event, value in _members(events)}
                yield outline
            else:
                yield outline
                _skip(event, events)


def _require_object(file: ResultFile, event: str) -> None:
    if event != "start_map":
        raise Unusable(f"{file} is JSON, but not an object, so it is not a tool's result file.")


@contextlib.contextmanager
def _parsing(file: ResultFile, has_many: bool = False) -> Iterator[Events]:
    try:
        events = cast(Events, Events.from_iterable(_event_batches(file, has_many)))
        events.keep = file.allowance.keep
        yield events
    except _Malformed as error:
        raise Unusable(f"{file} is not as its tool writes it. {error}") from None


def _event_batches(file: ResultFile, has_many: bool) -> Iterator[list[tuple[str, Any]]]:
    """Yield the parser's events, some at a time. Its own errors quote the file, so they are not passed on."""
    batch = ijson.sendable_list()
    parser = ijson.basic_parse_coro(batch, multiple_values=has_many)
    unfinished, has_begun = 0, False
    try:
        for chunk in file.chunks():
            step = max(SLICE_SIZE, unfinished)
            for start in range(0, len(chunk), step):
                parser.send(piece := chunk[start : start + step])
                unfinished, has_begun = 0 if batch else unfinished + len(piece), has_begun or bool(batch)
                if unfinished > LONGEST_VALUE:
                    raise Unusable(f"{file} holds a single value longer than the limit of {LONGEST_VALUE:,} bytes.")
                yield batch
                batch.clear()
    except (ijson.JSONError, UnicodeDecodeError, ArithmeticError, ValueError, SystemError) as error:
        yield batch  # An outline needs only the start, and a file's format decides whether more may follow.
        raise Unusable(f"{file} {_cause(error, has_begun or bool(batch))}") from None
    try:
        parser.close()
    except ijson.JSONError:
        cause = "is truncated: its JSON ends early" if has_begun else "is empty, or is not JSON"
        raise Unusable(f"{file} {cause}. Let the tool finish writing it, and send it again.") from None
    yield batch


def _cause(error: Exception, has_begun: bool) -> str:
    if not has_begun:
        return "is not JSON. Send the JSON result file that the tool wrote, plain or compressed with gzip."
    if isinstance(error, UnicodeDecodeError) or "invalid bytes in UTF8" in str(error):
        return "is not in UTF-8 or UTF-16. Save it as UTF-8; on Windows, run the tool with PYTHONUTF8=1."
    if "trailing garbage" in str(error):
        return "has more text after its JSON. Send each result as a file of its own, without the console's output."
    return "is not valid JSON. Send the file as the tool wrote it."


@cache
def _builder(shape: Any) -> Builder:
    if dataclasses.is_dataclass(shape):
        return _record(shape)
    if shape == Brief:
        return _brief
    if get_origin(shape) in (list, dict) and _holds_records(item := get_args(shape)[-1]):
        return _collection(_builder(item), is_list=get_origin(shape) is list)
    if get_origin(shape) is UnionType and _holds_records(get_args(shape)[0]):
        # The first type of such a union is for an object, and the second for anything else.
        for_objects, otherwise = map(_builder, get_args(shape))
        return lambda event, *rest: (for_objects if event == "start_map" else otherwise)(event, *rest)
    return _whole


def _holds_records(shape: Any) -> bool:
    return dataclasses.is_dataclass(shape) or (
        get_origin(shape) in (list, dict) and _holds_records(get_args(shape)[-1])
    )


def _record(shape: Any) -> Builder:
    builders = {field.name: _builder(field.type) for field in dataclasses.fields(shape)}  # type: ignore[arg-type]
    validate = pydantic.TypeAdapter(shape).validator.validate_python

    def build(event: str, value: Any, events: Events) -> Any:
        if event != "start_map":
            raise _Malformed("Must be an object.")
        events.keep(RECORD_BYTES)
        fields = {}
        for event, key in events:
            if event == "end_map":
                break
            event, value = next(events)
            if key in builders and event != "null":
                fields[key] = _at(key, builders[key], event, value, events)
            elif event in _OPENING:
                _skip(event, events)
        try:
            return validate(fields)
        except pydantic.ValidationError as failure:
            error = failure.errors()[0]
            raise _Malformed(f"{error['msg'].removeprefix('Value error, ')}.", *error["loc"][:1]) from None

    return build


def _collection(build_item: Builder, is_list: bool) -> Builder:
    def build(event: str, value: Any, events: Events) -> Any:
        if event != ("start_array" if is_list else "start_map"):
            raise _Malformed("Must be a list." if is_list else "Must be an object.")
        events.keep(COLLECTION_BYTES)
        if is_list:
            return [_at(index, build_item, *item, events) for index, item in enumerate(_items(events))]
        return {key: _at(key, build_item, event, value, events) for key, event, value in _members(events)}

    return build


def _at(place: object, build: Builder, event: str, value: Any, events: Events) -> Any:
    try:
        return build(event, value, events)
    except _Malformed as error:
        error.path.insert(0, str(place)[:200])
        raise


def _whole(event: str, value: Any, events: Events, depth: int = 0) -> Any:
    """Read a value in full, in a form that PostgreSQL can store."""
    if event == "string":
        return _text(value, events)
    events.keep(COLLECTION_BYTES if event in _OPENING else VALUE_BYTES)
    if event not in _OPENING:
        return _number(float(value)) if isinstance(value, Decimal) else value
    if depth >= settings.CATALOG_HUB_MAX_JSON_DEPTH:
        raise _Malformed(f"Nested deeper than the limit of {settings.CATALOG_HUB_MAX_JSON_DEPTH} levels.")
    if event == "start_array":
        return [_whole(event, value, events, depth + 1) for event, value in _items(events)]
    return {key: _whole(event, value, events, depth + 1) for key, event, value in _members(events)}


def _text(text: str, events: Events) -> str:
    events.keep(VALUE_BYTES + TEXT_COPIES * (len(text) if text.isascii() else sys.getsizeof(text)))
    return text.replace("\0", "\ufffd")


def _number(value: float) -> float | None:
    """Return a whole float as an integer, since jq and PowerShell rewrite 10.0 as 10, which must not change a key."""
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _brief(event: str, value: Any, events: Events) -> Any:
    if event not in _OPENING:
        return _whole(event, value, events)
    length = 0
    for inner, _ in events:
        if inner in _CLOSING:
            break
        _skip(inner, events)
        length += inner != "map_key"
    return Elided(length)


def _items(events: Events) -> Iterator[tuple[str, Any]]:
    for event, value in events:
        if event == "end_array":
            return
        yield event, value


def _members(events: Events) -> Iterator[tuple[str, str, Any]]:
    for event, key in events:
        if event == "end_map":
            return
        yield _text(key, events), *next(events)


def _rest_of_value(event: str, events: Events) -> Iterator[tuple[str, Any]]:
    """Yield the other events of the value that this one begins."""
    depth = int(event in _OPENING)
    while depth:
        yield (inner := next(events))
        depth += (inner[0] in _OPENING) - (inner[0] in _CLOSING)


def _skip(event: str, events: Events) -> None:
    if event not in _OPENING:
        return
    depth = 1
    for event, _ in events:
        if event in _OPENING:
            depth += 1
        elif event in _CLOSING:
            depth -= 1
            if not depth:
                return
