"""A catalog's business metadata as the hub's tags: `<namespace>.<value>`."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

LONGEST_TAG = 200  # as in the API; a rich-text value can be pages long


def _is_a_word(namespace: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", namespace):
        raise ValueError("Must be letters, digits, underscores or hyphens, such as data_classification.")
    return namespace


# The type of a setting that names one.
Namespace = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100), AfterValidator(_is_a_word)]


def tags_in(namespace: str, values: Iterable[object]) -> set[str]:
    """One for each value that is not blank: in lower case, with spaces as underscores."""
    words = ("_".join(_as_text(value).lower().split()) for value in values)
    return {f"{namespace}.{word}"[:LONGEST_TAG] for word in words if word}


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
