"""A user's file as bytes or as text."""

import gzip
import zlib
from pathlib import Path

from coversweep.tasks.errors import InputError


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        content = path.read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Download or pack it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def decode(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{path} is not text. Save it as UTF-8.")
    return str(match)


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)
