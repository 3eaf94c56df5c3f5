"""A compressed file, or a zip file of one table, unpacked within the limit."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

from concord._columns.cells import listed, shown
from concord._files import limits
from concord._files.formats import OpenFile, not_read, refuse_unread

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_SUFFIXES = (".gz", ".gzip", ".bgz", ".bz2", ".xz")
_NOT_DATA = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|(readme|licen[cs]e)[^/]*$|thumbs\.db$)", re.I)
_MOST_LAYERS = 2  # as in a zip file of an .rds file, which is itself compressed
_BLOCK = 2**20


@contextmanager
def unpacked(file: OpenFile, layers: int = _MOST_LAYERS) -> Iterator[OpenFile]:
    """The file itself, or else a copy of what it holds.

    The system removes that copy however the process ends, even if it is killed.
    """
    packed = _packed_in(file)
    if packed is None:
        yield file
        return
    with packed.stream, TemporaryFile() as copy:
        if layers == 0:
            raise ValueError("it is an archive within archives. Unpack it first.")
        while block := packed.stream.read(_BLOCK):
            copy.write(block)
            limits.check_unpacked_bytes(copy.tell())  # a stated size can be false
        with unpacked(OpenFile(packed.name, copy), layers - 1) as innermost:
            yield innermost


def _packed_in(file: OpenFile) -> OpenFile | None:
    head = file.head()
    for start, opener in _OPENERS.items():
        if re.match(start, head):
            name = PurePath(file.name).stem if file.suffix in _SUFFIXES else file.name
            return OpenFile(name, opener(file.from_start()))
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if not is_zip or file.suffix in (".xlsx", ".xlsm"):
        return None
    refuse_unread(file)  # many formats are zip files inside
    archive = ZipFile(file.stream)
    names = set(archive.namelist())
    if "xl/workbook.xml" in names:
        return None
    if names & {"[Content_Types].xml", "mimetype"}:
        raise not_read("an office document")
    member = _only_table(archive.infolist())
    limits.check_unpacked_bytes(member.file_size)
    return OpenFile(member.filename, archive.open(member))


def _only_table(members: list[ZipInfo]) -> ZipInfo:
    tables = [m for m in members if not m.is_dir() and not _NOT_DATA.search(m.filename)]
    if not tables:
        raise ValueError("the zip file holds no table.")
    if len(tables) > 1:
        names = listed([shown(member.filename) for member in tables], most=5)
        raise ValueError(f"the zip file holds {len(tables):,} files: {names}. Unpack the table.")
    if tables[0].flag_bits & 1:
        raise ValueError("the zip file has a password. Unpack it first.")
    return tables[0]
