"""TLS keys. Whoever holds them can run code on the cluster, so only their owner may read them."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs
from distributed import Security

from coversweep.tasks.errors import InputError, missing_extra

KeysFolder = str | os.PathLike[str] | None
_FILES = "certificate.pem", "key.pem"


class Keys(NamedTuple):
    """A self-signed certificate and its key, each as a path or as PEM text. Every party shows and trusts the same."""

    certificate: str
    key: str

    def __repr__(self) -> str:
        return "Keys(…)"

    def security(self) -> Security:
        roles = {
            f"tls_{role}_{part}": value
            for role in ("client", "scheduler", "worker")
            for part, value in zip(("cert", "key"), self, strict=True)
        }
        return Security(require_encryption=True, tls_ca_file=self.certificate, **roles)


def new_keys() -> Keys:
    try:
        made = Security.temporary()
    except ImportError:
        raise missing_extra("Making TLS keys", "cluster") from None
    return Keys(made.tls_ca_file, made.tls_client_key)


def keys_folder(folder: KeysFolder) -> Path:
    return Path(folder or platformdirs.user_config_path("coversweep") / "keys").expanduser().absolute()


def write_keys(folder: KeysFolder) -> Keys:
    path, keys = keys_folder(folder), new_keys()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, content in zip(_FILES, keys, strict=True):
            with open(
                path / name, "x", encoding="ascii", opener=lambda file, flags: os.open(file, flags, 0o600)
            ) as file:
                file.write(content)
    except FileExistsError:
        raise InputError(f"{path} already holds keys. Use them, or delete them first.") from None
    except OSError as error:
        raise InputError(f"Keys cannot be written to {path}: {error.strerror}. Choose another folder.") from None
    return read_keys(path)


def read_keys(folder: KeysFolder) -> Keys:
    certificate, key = (keys_folder(folder) / name for name in _FILES)
    if not (os.access(certificate, os.R_OK) and os.access(key, os.R_OK)):
        raise InputError(
            f"{key.parent} holds no keys that you can read. "
            "Make them with `coversweep keys`, or name their folder with --keys."
        )
    if key.stat().st_mode & 0o077:
        raise InputError(f"Others can read {key}, and could run code on your cluster. Run: chmod 600 {key}")
    return Keys(str(certificate), str(key))
