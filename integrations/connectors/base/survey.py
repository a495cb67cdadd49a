"""Lets one listing of a catalog's badges serve many calls of `read_badges`, in any order and over several turns.

Some catalogs list badges by the hundred, but cannot be asked for a chosen hundred. Listing them all for each call would
be quadratic, so the store keeps a short mark for each badge, and memory holds only one page of the listing.

A mark can only prove a badge sound. A listing skips rows when others are deleted meanwhile, so a badge whose mark is
wrong or missing must be read by itself before it counts as drifted.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from integrations.connectors.base.store import Store

# Both count from the start of a listing. One that would take longer is cut short, so that there is time to use it.
TRUSTED_SEC, MAX_LISTING_SEC = 40, 20
# Fewer badges than this do not pay for a whole listing. They get one page of it for each.
MIN_BADGES = 20


class MarkPage(NamedTuple):
    marks: Iterable[tuple[str, str]]  # Each pair is a badge's key and its mark. A key may have several marks.
    is_last: bool


class Survey:
    """Holds the marks of one listing in the store.

    The row `name` says when the listing `began`, `until` when it is trusted, and whether it `is_whole`. Each key's row
    repeats that `began` beside its `marks`, which are None once they have been used.
    """

    def __init__(self, store: Store, name: str, list_pages: Callable[[], Iterator[MarkPage]]) -> None:
        self._store, self._name, self._list_pages = store, name, list_pages

    def marks(self, keys: Collection[str]) -> dict[str, list[str]]:
        """Return the marks of these keys. A key is left out if the listing was cut short before it came.

        A listing answers for each key once, so that whoever verifies again sees what has changed since.
        """
        listing = self._store.read([self._name]).get(self._name)
        marks = self._stored(keys, listing["began"]) if listing and time.time() < listing["until"] else None
        if not listing or marks is None or None in marks.values():
            listing = self._list(max_pages=len(keys) if len(keys) < MIN_BADGES else None)
            marks = self._stored(keys, listing["began"])
        self._save(dict.fromkeys(keys), listing["began"])
        return {key: marks.get(key, []) for key in keys} if listing["is_whole"] else marks

    def _list(self, max_pages: int | None) -> dict[str, Any]:
        began = time.time()
        listing = {"began": began, "until": began + TRUSTED_SEC, "is_whole": False}
        self._store.write({self._name: None})  # If this listing fails, it has overwritten a part of the last one.
        for count, page in enumerate(self._list_pages(), start=1):
            self._add(list(page.marks), began)
            if page.is_last:
                listing["is_whole"] = True
            elif count == max_pages:
                return listing  # It is not kept, since a larger call would want the rest.
            elif time.time() > began + MAX_LISTING_SEC:
                break
        self._store.write({self._name: listing})
        return listing

    def _add(self, pairs: list[tuple[str, str]], began: float) -> None:
        marks = self._stored({key for key, _ in pairs}, began)
        for key, mark in pairs:
            marks[key] = sorted({*marks.get(key, ()), mark})
        self._save(marks, began)

    def _stored(self, keys: Collection[str], began: float) -> dict[str, Any]:
        names = {f"{self._name} {key}": key for key in keys}
        return {names[name]: row["marks"] for name, row in self._store.read(names).items() if row["began"] == began}

    def _save(self, marks: dict[str, Any], began: float) -> None:
        self._store.write({f"{self._name} {key}": {"began": began, "marks": each} for key, each in marks.items()})
