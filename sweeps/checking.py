"""Reading TOML and checking settings, with errors that name the key and the mend."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from coversweep.storage.text import read_text
from coversweep.tasks.errors import InputError, suggestion
from coversweep.tasks.settings import Settings

Model = TypeVar("Model", bound=Settings)


def read_toml(path: Path) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", read_text(path))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = (
            "Use straight quotes."
            if set(text) & set("“”\u2018\u2019")
            else 'Write lines as key = value, with "text" in quotes.'
        )
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error))]
        quoted = "".join(f" The line is {line[:200]!r}." for line in lines)
        raise InputError(f"{path} is not valid TOML: {error}.{quoted} {hint}") from None


def validated(model: type[Model], values: Mapping[str, Any], where: str = "", also: Iterable[str] = ()) -> Model:
    """Build settings. `also` names keys that the caller has taken out, which a typo may have meant."""
    prefix = f"{where}: " if where else ""
    for key in values:
        if key not in model.model_fields:
            raise InputError(f"{prefix}unknown key {key!r}. {suggestion(str(key), [*model.model_fields, *also])}")
    try:
        return model(**values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] == "missing":
            raise InputError(f"{prefix}{key} is missing. Add it.") from None
        rule = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(f"{prefix}{key} {rule}, not {error['input']!r}." if key else f"{prefix}{rule}.") from None
