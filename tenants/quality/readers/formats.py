"""Defines how a format of result files declares itself, and finds all that do.

A format is one module or package beside this one, with a `FORMAT`. Nothing else has to list it.
"""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

from tenants.quality.readers.files import ResultFile
from tenants.quality.readers.parsed import ParsedUpload
from tenants.quality.readers.streaming import Outline

# Gives a block whose failure may be set aside as a warning, so that it does not stop the upload's other files.
Attempt = Callable[[], AbstractContextManager[None]]
Reader = Callable[[Mapping[ResultFile, Outline], ParsedUpload, Attempt], None]


@dataclass(frozen=True)
class Format:
    name: str  # As an upload's reply gives it.
    title: str  # As a message names it.
    recognizes: Callable[[Outline], bool]  # It is asked after each top-level key of a file, until one says yes.
    read: Reader  # It gets all of the upload's files of this format.


def one_by_one(read_file: Callable[[ResultFile, ParsedUpload], None]) -> Reader:
    """Return the reader of a format whose files each stand alone."""

    def read(files: Mapping[ResultFile, Outline], parsed: ParsedUpload, attempt: Attempt) -> None:
        for file in files:
            with attempt():
                read_file(file, parsed)

    return read


@cache
def formats() -> list[Format]:
    package = importlib.import_module(__package__)
    modules = (importlib.import_module(f"{__package__}.{each.name}") for each in pkgutil.iter_modules(package.__path__))
    return [module.FORMAT for module in modules if hasattr(module, "FORMAT")]
