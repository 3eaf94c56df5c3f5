"""Which format a file is in, by its first bytes and by its name."""

import codecs
import re
from os import SEEK_END
from pathlib import PurePath
from typing import IO, NamedTuple

_HEAD = 4096  # bytes

_BY_SUFFIX = {
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    ".xls": "xls",
    ".dta": "dta",
    **dict.fromkeys([".sav", ".zsav"], "sav"),
    ".xpt": "xport",
    ".sas7bdat": "sas7bdat",
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "r"),
}
_BY_START = {
    rb"PK\x03\x04": "xlsx",  # any other zip file has been unpacked or refused
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"<stata_dta>": "dta",
    rb"\$FL[23]": "sav",
    rb"HEADER RECORD\*{7}LIB": "xport",
    rb"\x00{12}\xc2\xea\x81\x60": "sas7bdat",
    rb"PAR1\x15": "parquet",
    rb"RD[XAB][23]\n|X\n\x00\x00\x00": "r",
}
_UNREAD_BY_START = {
    rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s": "an ARFF file",
    rb"\{\\rtf": "an RTF document",
    rb'\s*(\{\s*["}]|\[\s*[\[{])': "a JSON file",
    rb"(?i)\s*<(!doctype html|html|table)\b": "an HTML page",
    rb"\s*<\?xml": "an XML file",
    rb"%PDF-": "a PDF",
    rb"\x89HDF": "an HDF5 file",
    rb"ARROW1\x00|FEA1\x00": "a Feather (Arrow) file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"\x00\x01\x00\x00Standard (Jet|ACE) DB": "an Access database",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive",
}
_UNREAD_BY_SUFFIX = {
    ".arff": "an ARFF file",
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "a JSON file"),
    **dict.fromkeys([".yaml", ".yml"], "a YAML file"),
    **dict.fromkeys([".html", ".htm"], "an HTML page"),
    ".xml": "an XML file",
    ".sql": "an SQL script",
    **dict.fromkeys([".doc", ".docx"], "a Word document"),
    **dict.fromkeys([".ppt", ".pptx"], "a PowerPoint file"),
    **dict.fromkeys([".ods", ".odt"], "an OpenDocument file"),
    ".xlsb": "a binary Excel workbook (.xlsb)",
    ".numbers": "an Apple Numbers file",
    ".npz": "a NumPy archive",
    **dict.fromkeys([".h5", ".hdf5", ".h5ad"], "an HDF5 file"),
    **dict.fromkeys([".feather", ".arrow", ".arrows"], "a Feather (Arrow) file"),
    ".por": "an SPSS portable file",
    ".sas7bcat": "a SAS catalogue",
    ".dbf": "a dBase file",
    ".orc": "an ORC file",
    ".avro": "an Avro file",
    ".fst": "an fst file",
    ".qs": "a qs file",
    ".jmp": "a JMP table",
}
_CONTROL_BYTES = re.compile(rb"[\x01-\x06\x0e-\x19]")


class OpenFile(NamedTuple):
    """A user's file, or what was packed in it."""

    name: str
    stream: IO[bytes]

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    def from_start(self) -> IO[bytes]:
        self.stream.seek(0)
        return self.stream

    def head(self) -> bytes:
        return self.from_start().read(_HEAD)

    def size(self) -> int:
        return self.stream.seek(0, SEEK_END)


def format_of(file: OpenFile, encoding: str | None) -> str:
    """ "text", or a value of `_BY_SUFFIX`. A format that is not read is refused by its name."""
    head = file.head()
    refuse_unread(file)
    if file.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix]
    for start, name in _BY_START.items():
        if re.match(start, head):
            return name
    # In UTF-16, any byte can be half of a letter.
    may_be_utf16 = encoding or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not may_be_utf16 and len(_CONTROL_BYTES.findall(head)) > len(head) / 200:
        raise not_read("a binary file of an unknown kind")
    return "text"


def refuse_unread(file: OpenFile) -> None:
    head = file.head().removeprefix(codecs.BOM_UTF8)
    for start, description in _UNREAD_BY_START.items():
        if re.match(start, head):
            raise not_read(description)
    if file.suffix in _UNREAD_BY_SUFFIX:
        raise not_read(_UNREAD_BY_SUFFIX[file.suffix])


def not_read(description: str) -> ValueError:
    return ValueError(
        f"it is {description}, which concord does not read. Save the table as CSV, .xlsx, .dta, "
        ".sav, .rds or .parquet."
    )
