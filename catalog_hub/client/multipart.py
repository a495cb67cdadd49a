"""Builds a multipart/form-data body that streams its files and can be sent more than once."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from catalog_hub.client.documents import Document
from catalog_hub.client.errors import HubError

CHUNK_SIZE = 1 << 20


class Multipart:
    def __init__(self, files: Sequence[Document | Path], fields: Mapping[str, str | None]) -> None:
        boundary = os.urandom(16).hex()
        self._parts: list[tuple[bytes, BinaryIO, int]] = []
        for name, value in fields.items():
            if value is not None:
                self._add(boundary, f'name="{name}"', io.BytesIO(value.encode(errors="replace")))
        for file in files:
            name = "".join(letter if letter.isprintable() and letter not in '"\\' else "_" for letter in file.name)
            self._add(boundary, f'name="files"; filename="{name}"', _opened(file))
        self._end = f"--{boundary}--\r\n".encode()
        length = sum(len(head) + size + 2 for head, _, size in self._parts) + len(self._end)
        self.headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", "Content-Length": str(length)}

    def _add(self, boundary: str, disposition: str, content: BinaryIO) -> None:
        head = f"--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode()
        self._parts.append((head, content, content.seek(0, os.SEEK_END)))

    def __iter__(self) -> Iterator[bytes]:
        for head, content, left in self._parts:
            yield head
            content.seek(0)
            while left:
                if not (chunk := content.read(min(left, CHUNK_SIZE))):
                    raise HubError(f"{content.name} changed while it was being sent. Wait for the tool to finish.")
                left -= len(chunk)
                yield chunk
            yield b"\r\n"
        yield self._end

    def __enter__(self) -> Multipart:
        return self

    def __exit__(self, *_: object) -> None:
        for _head, content, _size in self._parts:
            content.close()


def _opened(file: Document | Path) -> BinaryIO:
    if isinstance(file, Document):
        return io.BytesIO(file.content)
    try:
        # A pipe, such as /dev/stdin, can be read only once and has no size.
        return file.open("rb") if file.is_file() else io.BytesIO(file.read_bytes())
    except OSError as error:
        raise HubError(f"{file} could not be read: {error.strerror}.") from None
