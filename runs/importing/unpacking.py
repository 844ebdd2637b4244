"""From a file, folder, archive or workbook to the plain files in it, within a limit."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from runs.errors import BadInput

MAX_BYTES = 256 * 2**20  # of one import, unpacked
MAX_FILES = 10_000
MAX_CELLS = 10_000_000  # of a sheet, with the empty ones
_CLUTTER = re.compile(r"(^|/)(__MACOSX|\.DS_Store|\._[^/]*|\.git|Thumbs\.db)(/|$)")
_DAMAGED = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
# The module that opens a compressed file, by the file's first bytes.
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ\0": lzma, b"BZh91AY&SY": bz2}


class File(NamedTuple):
    """A plain file. Its name is its whole path, through any archives."""

    name: str
    data: bytes
    optional: bool = False  # came with others that nobody named one by one


class Unpacker:
    """Unpacks the files of one import, and counts them all against the limits."""

    def __init__(self) -> None:
        self.bytes_left = MAX_BYTES
        self.files_left = MAX_FILES

    def _read(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        data = stream.read(self.bytes_left + 1)
        self.bytes_left -= len(data)
        self.files_left -= 1
        if self.bytes_left < 0 or self.files_left < 0:
            raise BadInput(
                f"the limit is {MAX_BYTES // 2**20} MiB, unpacked, and {MAX_FILES:,} files"
            )
        return data

    def paths(self, paths: Iterable[str | Path]) -> Iterator[File]:
        """The plain files at these paths, and within those that are folders."""
        for path in map(Path, paths):
            if path.is_dir():
                for file in sorted(filter(Path.is_file, path.rglob("*"))):
                    yield from self._path(file, optional=True)
            else:
                yield from self._path(path, optional=False)

    def _path(self, path: Path, optional: bool) -> Iterator[File]:
        try:
            with path.open("rb") as stream:
                yield from self.stream(str(path), stream, optional)
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}") from None

    def stream(
        self, name: str, stream: IO[bytes], optional: bool, depth: int = 0
    ) -> Iterator[File]:
        """The plain files in an open file.

        An archive's members are read in memory and never written, so their names can do no harm.
        """
        if optional and _CLUTTER.search(name):
            return
        data = self._read(stream)
        if depth > 3:
            raise BadInput(f"{name}: archives are nested too deeply")
        try:
            yield from self._contents(File(name, data, optional), depth + 1)
        except (*_DAMAGED, zipfile.BadZipFile, tarfile.TarError) as error:
            raise BadInput(f"{name} cannot be unpacked: {error}") from None

    def _contents(self, file: File, depth: int) -> Iterator[File]:
        for magic, compression in _COMPRESSIONS.items():
            if file.data.startswith(magic):
                name = re.sub(r"\.(gz|xz|bz2)$", "", file.name)
                stream = compression.open(io.BytesIO(file.data))
                yield from self.stream(name, stream, file.optional, depth)
                return
        if file.data[257:262] == b"ustar":
            yield from self._tar(file, depth)
        elif file.data.startswith(b"PK\x03\x04"):
            yield from self._zip(file, depth)
        else:
            yield file

    def _tar(self, file: File, depth: int) -> Iterator[File]:
        with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:") as archive:
            for member in archive:
                stream = member.isfile() and archive.extractfile(member)
                if stream:
                    name = f"{file.name}/{member.name}"
                    yield from self.stream(name, stream, optional=True, depth=depth)

    def _zip(self, file: File, depth: int) -> Iterator[File]:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                for part in archive.namelist():
                    _refuse_a_vast_sheet(self._read(archive.open(part)))
                yield from _sheets(file)
                return
            for entry in archive.infolist():
                if not entry.is_dir():
                    name = f"{file.name}/{entry.filename}"
                    yield from self.stream(name, archive.open(entry), optional=True, depth=depth)


def _refuse_a_vast_sheet(xml: bytes) -> None:
    """A sheet is laid out whole in memory, however few of its cells are filled."""
    columns = set(re.findall(rb' r="([A-Z]+)\d', xml))
    width = max(map(_column_number, columns), default=0)
    height = max(map(int, re.findall(rb' r="[A-Z]*(\d{1,18})', xml)), default=0)
    if width * height > MAX_CELLS:
        raise ValueError(f"a sheet spans over {MAX_CELLS:,} cells")


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27. Nine letters are far over any limit, so no more are read."""
    number = 0
    for letter in letters[:9]:
        number = 26 * number + letter - ord("A") + 1
    return number


def _sheets(workbook: File) -> Iterator[File]:
    """Each sheet that is not empty, as a file of tab-separated text."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook.data))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            if rows:
                sheets[name] = rows
    except CalamineError as error:
        raise ValueError(error) from None
    for name, rows in sheets.items():
        if len(sheets) > 1:
            yield File(f"{workbook.name}/{name}", _tab_separated(rows), optional=True)
        else:
            yield File(workbook.name, _tab_separated(rows), workbook.optional)


def _tab_separated(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t")
    for row in rows:
        writer.writerow(map(_cell, row))
    return text.getvalue().encode()


def _cell(value: object) -> object:
    """A workbook holds 8 threads as 8.0."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
