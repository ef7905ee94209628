"""Errors whose message is meant for the user as it stands."""

import difflib
from collections.abc import Iterable


class CoversweepError(Exception):
    """Base of every error that coversweep raises on purpose."""


class InputError(CoversweepError, ValueError):
    """A spec, table, array or option is wrong. The message names the cause and the mend."""


class StoreError(InputError):
    """A store is not ours, is in use, is damaged, or holds another experiment."""


class RunError(CoversweepError, RuntimeError):
    """A run stopped early. What it had finished is stored, and the next run goes on from there."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a mistyped word, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]!r}?"
    return f"Choose from: {some(by_folded.values(), 30)}."


def some(names: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    return separator.join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(f'{feature} needs an optional package. In the coversweep folder, run: pip install ".[{extra}]"')
