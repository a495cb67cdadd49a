"""Turns the result files of data-check tools into plain data. Nothing here touches the database."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from tenants.quality.readers import streaming
from tenants.quality.readers.errors import NothingRan, Unusable
from tenants.quality.readers.files import ResultFile, names_of
from tenants.quality.readers.formats import Format, formats
from tenants.quality.readers.parsed import ParsedUpload
from tenants.quality.readers.streaming import Outline


def read_files(files: Sequence[ResultFile], validation: str | None = None, skip_unusable: bool = False) -> ParsedUpload:
    """Read an upload's files, each by the format that recognizes it.

    A file in which nothing ran is only a warning if another holds something. So is a broken one, with `skip_unusable`.
    """
    parsed = ParsedUpload(validation)
    set_aside: list[Unusable] = []
    attempt = partial(_setting_aside, Unusable if skip_unusable else NothingRan, set_aside)
    by_format: dict[Format, dict[ResultFile, Outline]] = defaultdict(dict)
    for file in files:
        with attempt():
            format, outline = _recognize(file)
            by_format[format][file] = outline
    for format, its_files in by_format.items():
        before = parsed.size
        with attempt():
            format.read(its_files, parsed, attempt)
        if parsed.size > before:
            parsed.formats.add(format.name)
    if not parsed.size:
        raise _refusal(files, set_aside, parsed)
    parsed.warnings[:0] = [message for error in set_aside for message in error.messages]
    return parsed


def _recognize(file: ResultFile) -> tuple[Format, Outline]:
    for outline in streaming.outlines(file):
        if format := next((each for each in formats() if each.recognizes(outline)), None):
            return format, outline
    *others, last = (each.title for each in formats())
    raise Unusable(f"{file} is JSON, but not a result file of {', '.join(others)} or {last}.")


@contextlib.contextmanager
def _setting_aside(tolerated: type[Unusable], set_aside: list[Unusable]) -> Iterator[None]:
    try:
        yield
    except tolerated as error:
        set_aside.append(error)


def _refusal(files: Sequence[ResultFile], set_aside: list[Unusable], parsed: ParsedUpload) -> Unusable:
    reasons = [message for error in set_aside for message in error.messages]
    kind = NothingRan if all(isinstance(error, NothingRan) for error in set_aside) else Unusable
    return kind(" ".join(reasons or [f"No check ran on any table in {names_of(files)}.", *parsed.warnings]))
