"""From cells of text to numbers, whichever way they were written, and never by a guess."""

import contextlib
import functools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from coversweep.tasks.arrays import Bools, Floats, Ints
from coversweep.tasks.errors import InputError

MISSING = [
    "",
    "-",
    "--",
    "–",
    "—",
    ".",
    "..",
    "...",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "null",
    "none",
    "missing",
]
_UNITS = r"^[$€£]\s*|\s*[%$€£]$"
_WORD = "[a-df-zA-DF-Z]"
_GAPS = "[ '\u2019\u00a0\u202f\u2009]"


def _grammar(mark: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+|[1-9]\d{{0,2}}({_GAPS}\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


_BY_POINT, _BY_COMMA = _grammar(".", ","), _grammar(",", ".")


class Numbers(NamedTuple):
    """Over (row, column). A cell is NaN if it is missing or is text."""

    values: Floats
    is_text: Bools

    @property
    def complete(self) -> Bools:
        """The rows that have a number in every column."""
        return np.asarray(~np.isnan(self.values).any(axis=1))


class _Readings(NamedTuple):
    """Per cell: its bare form, and whether that is a number with a decimal point and with a decimal comma."""

    bare: Any
    by_point: Bools
    by_comma: Bools

    @classmethod
    def of(cls, cells: Any) -> "_Readings":
        bare = pc.replace_substring(pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), _UNITS, ""), "−", "-")
        return cls(
            bare, _flags(pc.match_substring_regex(bare, _BY_POINT)), _flags(pc.match_substring_regex(bare, _BY_COMMA))
        )


def _flags(array: Any) -> Bools:
    return np.asarray(array.to_numpy(zero_copy_only=False), bool)


class Cells:
    """A table's text, as an Arrow array per column."""

    def __init__(self, columns: list[Any], names: list[str], delimiter: str, decimal: str | None) -> None:
        self.columns, self._names, self._delimiter, self._decimal = columns, names, delimiter, decimal
        self._rows, self._flat = len(columns[0]) if columns else 0, _end_to_end(columns)
        self._latest: tuple[bytes, Numbers] | None = None  # plain numbers, which read the same strictly or not

    def head(self, rows: int) -> "Cells":
        return Cells([column[:rows] for column in self.columns], self._names, self._delimiter, self._decimal)

    def numbers(self, columns: Ints, strict: bool = True) -> Numbers:
        """Unless `strict`, a column that could be read in two ways is read in either."""
        if self._latest and self._latest[0] == columns.tobytes():
            return self._latest[1]
        cells, shape = _end_to_end([self.columns[at] for at in columns.tolist()]), (self._rows, len(columns))
        if self._decimal == "." or (self._decimal is None and self._delimiter != ";" and not self.has_commas):
            with contextlib.suppress(pa.ArrowInvalid):
                pc.cast(cells[:8], pa.float64())  # a cast that fails is slow, so most fail here
                self._latest = columns.tobytes(), _converted(cells, np.zeros(shape, bool, "F"))
                return self._latest[1]
        if pc.all(pc.match_substring_regex(cells, _WORD)).as_py():  # a column of names, which needs no closer look
            return Numbers(np.full(shape, np.nan), ~_missing(pc.utf8_trim_whitespace(cells), shape))
        bare, *valid = _Readings.of(cells)
        by_point, by_comma = (flags.reshape(shape, order="F") for flags in valid)
        marked = _flags(pc.match_substring_regex(bare, "[.,]")).reshape(shape, order="F")
        commas = np.full(len(columns), self._decimal == ",")
        for at in np.flatnonzero((marked & by_comma).any(axis=0)):
            own = bare.slice(at * self._rows, self._rows)
            commas[at] = self._uses_comma(
                self._names[columns[at]], own, by_point[:, at], by_comma[:, at], marked[:, at], strict
            )
        is_number = np.where(commas, by_comma, by_point)
        if strict:
            self._refuse_some_percentages(cells, bare, is_number, columns)
        with_point = pc.replace_substring(bare, ",", "")
        if commas.any():
            swapped = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
            with_point = pc.if_else(np.repeat(commas, self._rows), swapped, with_point)
        plain = pc.replace_substring_regex(pc.if_else(is_number.ravel("F"), with_point, "nan"), rf"^\+|{_GAPS}", "")
        return _converted(plain, ~is_number & ~_missing(bare, shape))

    @functools.cached_property
    def has_commas(self) -> bool:
        suspects = [chunk for chunk in self._flat.chunks if b"," in bytes(chunk.buffers()[2] or b"")]
        cells = pa.chunked_array(suspects, pa.string())
        return bool(suspects and _Readings.of(cells.filter(pc.match_substring(cells, ","))).by_comma.any())

    @functools.cached_property
    def _marks_in_file(self) -> set[str]:
        _, by_point, by_comma = _Readings.of(self._flat.filter(pc.match_substring_regex(self._flat, r"\d[.,]\d")))
        return {mark for mark, only in ((".", by_point & ~by_comma), (",", by_comma & ~by_point)) if only.any()}

    def _uses_comma(self, name: str, bare: Any, by_point: Bools, by_comma: Bools, marked: Bools, strict: bool) -> bool:
        """Settled by the option, else by the column's own cells, else by the rest of the file."""
        only_point, only_comma = by_point & ~by_comma, by_comma & ~by_point
        if only_point.any() and only_comma.any() and strict and not self._decimal:
            examples = f"{bare[int(only_point.argmax())].as_py()} and {bare[int(only_comma.argmax())].as_py()}"
            raise InputError(
                f"Column {name!r} has both decimal points and decimal commas ({examples}). Mend it to use one."
            )
        if self._decimal or only_point.any() or only_comma.any():
            return self._decimal == "," if self._decimal else bool(only_comma.any())
        if len(self._marks_in_file) == 1:
            return "," in self._marks_in_file
        doubtful = bare.filter(marked & by_comma)
        plainly_points = not (
            self._marks_in_file or self._delimiter == ";" or pc.any(pc.match_substring(doubtful, ",")).as_py()
        )
        if strict and not plainly_points:
            raise InputError(
                f"Column {name!r} holds {doubtful[0].as_py()}, which could have a decimal mark or a thousands "
                "separator. "
                "Say which mark is decimal, with --decimal . or --decimal , (decimal = in a spec or in Python)."
            )
        return False

    def _refuse_some_percentages(self, cells: Any, bare: Any, is_number: Bools, columns: Ints) -> None:
        percent = _flags(pc.match_substring(cells, "%")).reshape(is_number.shape, order="F") & is_number
        if percent.any():
            nonzero = _flags(pc.match_substring_regex(bare, "[1-9]")).reshape(is_number.shape, order="F")
            for at in np.flatnonzero(percent.any(axis=0) & (is_number & nonzero & ~percent).any(axis=0)):
                raise InputError(
                    f"Column {self._names[columns[at]]!r} has a % sign in some cells only, so its unit is "
                    "unclear. Write them all one way."
                )


def _missing(bare: Any, shape: tuple[int, int]) -> Bools:
    return _flags(pc.is_in(pc.utf8_lower(bare), pa.array(MISSING))).reshape(shape, order="F")


def _end_to_end(columns: list[Any]) -> Any:
    return pa.chunked_array([chunk for column in columns for chunk in getattr(column, "chunks", [column])], pa.string())


def _converted(plain: Any, is_text: Bools) -> Numbers:
    values = np.require(pc.cast(plain, pa.float64()).to_numpy(), requirements="W").reshape(is_text.shape, order="F")
    if (infinite := np.isinf(values)).any():
        values[infinite] = np.nan
    return Numbers(values, is_text | infinite)
