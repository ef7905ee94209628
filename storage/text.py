"""A user's file as bytes or as text."""

from pathlib import Path

from charset_normalizer import from_bytes
from isal import igzip, isal_zlib

from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note

# Among all code pages, a few accents in a table of numbers are too little to go by.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        content = path.read_bytes()
        return igzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Download or pack it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def decode(content: bytes, path: Path, encoding: str | None = None) -> str:
    match = from_bytes(content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=100).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text in {encoding or 'a known encoding'}. Save it as UTF-8.")
    if match.encoding in _ENCODINGS[-2:] and not encoding:
        note(f"{path} is not UTF-8, and was read as Western European. If names look wrong, give its encoding.")
    return str(match)


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)
