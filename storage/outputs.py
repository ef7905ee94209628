"""Files that we write for the user. Each is checked before the work, and appears whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

from coversweep.tasks.errors import InputError, some

FileName = str | os.PathLike[str]
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def output_path(name: FileName, suffixes: Iterable[str], source: FileName | None = None) -> Path:
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{name} should end in one of: {some(suffixes)}.")
    if path.is_dir() or not path.parent.is_dir():
        problem = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise InputError(f"{name} cannot be written: {problem}. Choose another path.")
    if source is not None and path.exists() and os.path.exists(source) and path.samefile(source):
        raise InputError(f"{name} is the input, and would be overwritten. Choose another path.")
    return path


def write_output(path: Path, content: bytes) -> None:
    target = path.resolve()
    partial = target.with_name(f".{target.name}.partial")
    try:
        partial.write_bytes(content)
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        if os.path.exists(partial):
            partial.unlink()
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None
