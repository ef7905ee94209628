"""Stores on S3-compatible storage. Credentials come from the usual AWS_* variables, and stay there."""

import contextlib
import functools
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import psutil

from coversweep.storage.location import PRIVATE, Location
from coversweep.tasks.errors import CoversweepError, InputError, RunError, StoreError, missing_extra
from coversweep.tasks.notes import note

try:
    import obstore
    from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
except ImportError:
    raise missing_extra("A store on S3", "s3") from None

LEASE_SECONDS = 20.0  # a lease that nobody renews for this long may be taken over
_LEASE = f"{PRIVATE}/lease"


class Bucket(Location):
    def __init__(self, url: str) -> None:
        if "@" in url or "?" in url:
            raise InputError(
                "Keep credentials out of the store's address. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        self.name = url.rstrip("/")
        self._lease: _Lease | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self.name,)

    @functools.cached_property
    def objects(self) -> Any:
        bucket, _, prefix = self.name.partition("://")[2].partition("/")
        endpoints = [value for name, value in os.environ.items() if name.startswith("AWS_ENDPOINT")]
        return obstore.store.S3Store(
            bucket,
            prefix=prefix or None,
            client_options={"allow_http": any(endpoint.startswith("http://") for endpoint in endpoints)},
            retry_config={"max_retries": 8, "retry_timeout": timedelta(seconds=LEASE_SECONDS / 2)},
        )

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            cause = " ".join(str(error).partition("\n\nDebug source")[0].split())
            for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
                cause = cause.replace(os.environ.get(name) or name, name)
            raise RunError(
                f"{self} cannot be reached: {cause.partition('<AWSAccessKeyId')[0][:400]}\n"
                "Check the bucket and the AWS_* variables, and run again; what is stored is safe."
            ) from None

    def get(self, key: str) -> bytes | None:
        with self.explained(), contextlib.suppress(FileNotFoundError):
            return bytes(self.objects.get(key).bytes())
        return None

    def put(self, key: str, content: bytes, *, durable: bool = False) -> None:
        with self.explained():
            if self._lease:
                self._lease.renew(if_older_than=LEASE_SECONDS / 4)
            self.objects.put(key, content, use_multipart=False)

    def delete(self, key: str) -> None:
        with self.explained(), contextlib.suppress(FileNotFoundError):
            self.objects.delete(key)

    def names(self, folder: str = "") -> list[str]:
        with self.explained():
            listing = self.objects.list_with_delimiter(folder or None)
        paths = [*listing["common_prefixes"], *(entry["path"] for entry in listing["objects"])]
        return [path.rpartition("/")[2] for path in paths]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with self.explained():
            self._lease = lease = _Lease(self)
        finished = threading.Event()

        def keep() -> None:
            while not finished.wait(LEASE_SECONDS / 10):
                with contextlib.suppress(CoversweepError, BaseError, OSError):  # the next write will report it
                    lease.renew(if_older_than=0)

        keeper = threading.Thread(target=keep, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            finished.set()
            keeper.join()
            self._lease = None
            with contextlib.suppress(CoversweepError, BaseError, OSError):  # else it goes stale by itself
                lease.renew(if_older_than=LEASE_SECONDS / 4)
                self.delete(_LEASE)


class _Lease:
    """The right to write, taken and renewed by conditional PUT. No two clocks are ever compared."""

    def __init__(self, bucket: Bucket) -> None:
        self._bucket, self._owner, self._lock = bucket, uuid.uuid4().hex, threading.Lock()
        self._renewed, self._tag = 0.0, None
        if self._claim("create"):
            return
        holder, tag = self._read()
        if holder.get("host") != socket.gethostname() or psutil.pid_exists(holder["pid"]):
            note(
                f"{bucket} has a lease from {holder.get('host')}. "
                f"Waiting up to {LEASE_SECONDS:g} s to see if it is alive."
            )
            deadline = time.monotonic() + LEASE_SECONDS
            while time.monotonic() < deadline and self._read()[1] == tag:
                time.sleep(LEASE_SECONDS / 40)
        if not self._claim({"e_tag": tag} if self._read()[1] else "create"):
            raise StoreError(
                f"Another run, on {holder.get('host')}, is writing to {bucket}. Wait for it, or choose another store."
            )

    def renew(self, if_older_than: float) -> None:
        with self._lock:
            if time.monotonic() - self._renewed > if_older_than and not self._claim({"e_tag": self._tag}):
                raise RunError(
                    f"Another run took over {self._bucket} while this one was out of touch. This one has stopped."
                )

    def _claim(self, mode: Any) -> bool:
        began = time.monotonic()
        content = {"owner": self._owner, "host": socket.gethostname(), "pid": os.getpid(), "beat": began}
        try:
            self._tag = self._bucket.objects.put(_LEASE, json.dumps(content).encode(), mode=mode)["e_tag"]
        except (AlreadyExistsError, PreconditionError):
            holder, tag = self._read()  # a PUT whose answer was lost fails against itself when it is retried
            return holder.get("owner") == self._owner and self._claim({"e_tag": tag})
        self._renewed = began
        return True

    def _read(self) -> tuple[dict[str, Any], Any]:
        try:
            found = self._bucket.objects.get(_LEASE)
        except FileNotFoundError:
            return {}, None
        tag = found.meta["e_tag"]
        return json.loads(bytes(found.bytes())), tag
