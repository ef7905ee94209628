"""Where a store lives: a folder, or a prefix on S3. Every write replaces one whole file atomically."""

import contextlib
import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from coversweep.tasks.errors import InputError, RunError, StoreError

PRIVATE = "_coversweep"  # the folder, inside a store, of what is not an array
StoreName = str | os.PathLike[str]


class Location(ABC):
    name: str

    def __str__(self) -> str:
        return self.name

    @abstractmethod
    def get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def put(self, key: str, content: bytes, *, durable: bool = False) -> None:
        """`durable` asks that the content survive a power cut."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def names(self, folder: str = "") -> list[str]:
        """What lies directly in a folder."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[None]:
        """Be the only writer, or raise StoreError."""

    def free_bytes(self) -> int | None:
        return None


def locate(store: "StoreName | Location") -> Location:
    if isinstance(store, Location):
        return store
    if not isinstance(store, str | os.PathLike) or not os.fspath(store):
        raise InputError(f"A store is a folder's path or an s3:// address, not {store!r}.")
    scheme, is_url, _ = os.fspath(store).partition("://")
    if not is_url:
        return Folder(Path(store))
    if scheme.lower() != "s3":
        raise InputError(f"A store is a folder's path or an s3:// address; {scheme}:// is neither.")
    from coversweep.storage.s3 import Bucket

    return Bucket(os.fspath(store))


class Folder(Location):
    def __init__(self, path: Path) -> None:
        self.name, self.path = str(path), path.expanduser().absolute()
        if self.path.is_file():
            raise StoreError(f"{path} is a file, but a store is a folder, such as {path.with_suffix('.zarr')}.")

    def get(self, key: str) -> bytes | None:
        try:
            with open(f"{self.path}/{key}", "rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"{self}/{key} cannot be read: {error.strerror}.") from None

    def put(self, key: str, content: bytes, *, durable: bool = False) -> None:
        target = self.path / key
        partial = self.path / PRIVATE / "partial"  # one name, so a kill leaves no litter; only one thread writes
        try:
            target.parent.mkdir(exist_ok=True)
            with partial.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            with contextlib.suppress(OSError):
                partial.unlink()
            mend = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
            raise RunError(
                f"{self} cannot be written: {error.strerror}. {mend} and run again; what is stored is safe."
            ) from None

    def delete(self, key: str) -> None:
        (self.path / key).unlink(missing_ok=True)

    def names(self, folder: str = "") -> list[str]:
        try:
            return os.listdir(self.path / folder)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise StoreError(f"{self} cannot be read: {error.strerror}.") from None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        import filelock

        lock = filelock.FileLock(self.path / PRIVATE / "lock", timeout=0)
        try:
            (self.path / PRIVATE).mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise StoreError(f"Another run is writing to {self}. Wait for it, or choose another store.") from None
        except OSError as error:
            raise StoreError(f"{self} cannot be written: {error.strerror}. Choose another store.") from None
        try:
            yield
        finally:
            lock.release()

    def free_bytes(self) -> int:
        import shutil

        return shutil.disk_usage(next(path for path in (self.path, *self.path.parents) if os.path.exists(path))).free
