"""Reads a full scan's next page while the present one is being written."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self

from integrations.connectors.base import Discoverer, LazyDataset, Page
from integrations.sync.worker.turn import from_thread


class ReadAhead:
    """The connector still reads one page at a time, in order. Leaving the block waits for a page that is under way."""

    def __init__(self, discoverer: Discoverer) -> None:
        self._discoverer = discoverer
        self._pool = ThreadPoolExecutor(1)
        self._next: Future[Page] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    @property
    def is_under_way(self) -> bool:
        return self._next is not None

    def start(self, cursor: Any) -> None:
        """Begin to read the page that the next call of `read` asks for."""
        self._next = self._pool.submit(from_thread, self._read_and_build, cursor)

    def read(self, cursor: Any) -> Page:
        started, self._next = self._next, None
        return started.result() if started else self._discoverer.read_page(cursor)

    def discard(self) -> None:
        """Wait for a page that is no longer wanted, so that the connector is free for other calls."""
        if started := self._next:
            self._next = None
            started.exception()

    def _read_and_build(self, cursor: Any) -> Page:
        """Read a page and build all its datasets, since most will be needed, and the writer is waiting anyway."""
        page = self._discoverer.read_page(cursor)
        return replace(
            page, datasets=[_built(each) if isinstance(each, LazyDataset) else each for each in page.datasets]
        )


def _built(lazy: LazyDataset) -> LazyDataset:
    dataset = lazy.build()
    return lazy._replace(build=lambda: dataset)
