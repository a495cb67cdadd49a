"""Prints the commands' output, with control characters escaped so that other people's text cannot steer a terminal."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

# This matches the C0 and C1 controls, line separators, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(value: object) -> str:
    """Return the value as one line of text, with its control characters spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found.group())[1:-1], re.sub(r"[\t\r\n]+", " ", str(value)))


def say(line: object = "") -> None:
    _write(sys.stdout, plain(line))


def complain(message: object) -> None:
    for line in str(message).split("\n"):
        _write(sys.stderr, f"catalog-hub: {plain(line)}")


def warn(message: object) -> None:
    _write(sys.stderr, f"warning: {plain(message)}")


def show_json(value: Any) -> None:
    _write(sys.stdout, json.dumps(value, indent=2))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print the rows in columns. A column of whole numbers is aligned to the right."""
    rows = list(rows)
    numeric = [all(isinstance(row[column], int) for row in rows) for column in range(len(header))]
    lines = [[plain("" if cell is None else cell) for cell in row] for row in [header, *rows]]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        cells = (cell.rjust(widths[at]) if numeric[at] else cell.ljust(widths[at]) for at, cell in enumerate(line))
        say("  ".join(cells).rstrip())


@contextlib.contextmanager
def showing_client_log() -> Iterator[None]:
    """Print the client's progress and warnings on standard error."""
    logger, printer = logging.getLogger("catalog_hub.client"), _LogPrinter()
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)


class _LogPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else complain)(plain(record.getMessage()))


def flush() -> None:
    """Write what argparse or Django printed, before Python does so at its exit and complains of a closed pipe."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with _even_if_unread(stream):
            stream.flush()


def _write(stream: TextIO, line: str) -> None:
    encoding = stream.encoding or "utf-8"  # A scheduler's locale is often ASCII.
    with _even_if_unread(stream):
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextlib.contextmanager
def _even_if_unread(stream: TextIO) -> Iterator[None]:
    """Discard the output once its reader, such as `head`, has left. The command goes on to its own exit status."""
    try:
        yield
    except BrokenPipeError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
