"""Is a perfect fit evidence? Only if shuffled labels would seldom have been separable too."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coversweep.questions import chance as chances
from coversweep.questions.labels import Labelled, labelled_matrix
from coversweep.storage.tables.table import Reading, load_table
from coversweep.tasks import theory
from coversweep.tasks.arrays import Floats
from coversweep.tasks.cores import single_threaded_blas
from coversweep.tasks.errors import InputError, some
from coversweep.tasks.rational import column_relations, rational_matrix
from coversweep.tasks.separation import Separation, separate


@dataclass(frozen=True)
class Split:
    """One class against the rest. The last two fields are None where the chance is already under 5%."""

    name: str
    separation: Separation = field(repr=False)
    chance: chances.Chance
    samples_needed: int | None
    features_allowed: int | None

    @property
    def separable(self) -> bool:
        return self.separation.separable

    @property
    def conclusion(self) -> str:
        if not self.separable:
            return "No hyperplane fits these labels perfectly, so there is no perfect linear fit to weigh."
        if self.chance.high < chances.LEVEL:
            return "A perfect fit is evidence here: shuffled labels are seldom separable."
        if self.chance.low < chances.LEVEL:
            return "A perfect fit is borderline evidence: the chance for shuffled labels is too near 5% to tell."
        share = "any labels at all" if not self.chance.shuffles else f"{self.chance.value:.0%} of shuffled labels"
        return f"A perfect fit is no evidence here: {share} can be fitted perfectly too."


@dataclass(frozen=True, repr=False)
class Sufficiency:
    """`rank` is that of the matrix, and `span` the dimension of the samples about their mean."""

    N: int
    d: int
    rank: int
    span: int
    classes: dict[str, int]
    theorem: float
    splits: list[Split]
    ids: list[str]

    def __repr__(self) -> str:
        lines = [
            f"N = {self.N:,} samples, d = {self.d:,} features, rank {self.rank:,} (they span {self.span:,} "
            "dimensions about their mean).",
            "Classes: " + ", ".join(f"{name} {count:,}" for name, count in self.classes.items()) + ".",
            f"For reference, Cover's theorem gives {self.theorem:.1%} for fair-coin labels on points in general "
            "position.",
        ]
        for split in self.splits:
            lines += ["", split.name, *(f"  {line}" for line in self._described(split))]
        return "\n".join(lines)

    def _described(self, split: Split) -> list[str]:
        value, low, high, shuffles = split.chance
        how = (
            f"95% interval {low:.1%} to {high:.1%}, {shuffles:,} shuffles"
            if shuffles
            else "certain, as the samples are affinely independent"
        )
        if (witness := split.separation.witness) is None:
            proof = "yes; a hyperplane was found and proved"
        else:
            proof = f"no; the two classes' hulls overlap among {some((self.ids[row] for row in witness.rows), 8)}"
        lines = [f"Separable: {proof}.", f"Chance with shuffled labels: {value:.1%} ({how})."]
        if split.samples_needed is not None:
            fewer = (
                f"at most {split.features_allowed:,} features, chosen without the labels"
                if split.features_allowed
                else "no number of features"
            )
            lines.append(
                f"Under 5% at these class proportions: about {split.samples_needed:,} samples (Gaussian model), "
                f"or {fewer}."
            )
        return [*lines, split.conclusion]

    def to_dict(self) -> dict[str, Any]:
        """Everything, with the proofs, as JSON can hold it. An exact fraction is a string."""
        head = {name: getattr(self, name) for name in ("N", "d", "rank", "span", "classes", "theorem")}
        return head | {"splits": [self._recorded(split) for split in self.splits]}

    def _recorded(self, split: Split) -> dict[str, Any]:
        found, proof = split.separation, dict[str, Any]()
        if found.witness is not None:
            proof = {
                "samples": [self.ids[row] for row in found.witness.rows],
                "shares": list(map(str, found.witness.shares)),
            }
        elif found.weights is not None:
            *weights, bias = (
                each if isinstance(each, float) else str(each) for each in [*found.weights.tolist(), found.bias]
            )
            proof = {"weights": weights, "bias": bias}
        numbers = {
            name: getattr(split, name)
            for name in ("name", "separable", "samples_needed", "features_allowed", "conclusion")
        }
        return numbers | {"chance": split.chance._asdict(), "proof": proof}


def check(
    table: Any,
    label: Any,
    *,
    samples: str | None = None,
    columns: list[str] | None = None,
    permutations: int = 1000,
    seed: int = 0,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Sufficiency:
    """Weigh a perfect linear fit to a DataFrame or a file against the chance that shuffled labels would allow one.

    `label` is a column's name, "FILE:COLUMN" of a phenotype table, a Series indexed by sample id, or a label for each
    sample. `samples` is "rows" or "columns". With more than two classes, each is taken against the rest.
    """
    if not 100 <= permutations <= 10**8 or seed < 0:
        raise InputError("permutations must be from 100 to 100,000,000, and seed at least 0.")
    reading = Reading(decimal, sheet, encoding)
    data = labelled_matrix(load_table(table, reading), label, samples, columns, reading)
    (N, d), classes = data.values.shape, dict(Counter(data.labels.tolist()).most_common())
    with single_threaded_blas():
        rank, span = _rank(data.values), _rank(np.column_stack([data.values, np.ones(N)])) - 1
        names = {name: f"{name} against the rest" for name in classes}
        if len(classes) == 2:
            larger, smaller = classes
            names = {smaller: f"{smaller} against {larger}"}
        independent = _independent_columns(data.values, span)
        splits = [_split(data, independent, own, name, span, permutations, seed) for own, name in names.items()]
    return Sufficiency(N, d, rank, span, classes, theory.fraction(N, span), splits, data.ids)


def _split(data: Labelled, independent: Floats, own: str, name: str, span: int, permutations: int, seed: int) -> Split:
    positive, (N, d) = data.labels == own, data.values.shape
    chance = (
        chances.Chance(1.0, 1.0, 1.0, 0)
        if span == N - 1
        else chances.shuffled_chance(independent, positive, permutations, seed)
    )
    separation = separate(data.values, positive)
    if chance.value < chances.LEVEL:
        return Split(name, separation, chance, None, None)
    # More samples will span more of the features, unless it is the features that limit the span.
    reach = d if span >= len(np.unique(data.values[:, :64], axis=0)) - 1 else span
    needed = chances.samples_needed(N, reach, float(positive.mean()))
    return Split(name, separation, chance, needed, chances.features_allowed(data.values, positive, permutations, seed))


def _rank(values: Floats) -> int:
    """Exact. Floats settle it only when they show full rank by a margin that no rounding could make."""
    tall = values if len(values) >= values.shape[1] else values.T
    scaled = tall / np.maximum(np.abs(tall).max(axis=0), 1e-300)
    extents = np.linalg.svd(np.linalg.qr(scaled, mode="r"), compute_uv=False)
    if extents[-1] > 1e-11 * math.sqrt(tall.shape[1]) * extents[0]:
        return len(extents)
    return len(column_relations(rational_matrix(tall))[0])


def _independent_columns(values: Floats, span: int) -> Floats:
    """Without those that follow exactly from others, as one-hot columns do. They change no verdict, and slow each."""
    if not 0 < span < values.shape[1] < len(values):
        return values
    kept = column_relations(rational_matrix(np.column_stack([np.ones(len(values)), values])))[0]
    return np.ascontiguousarray(values[:, np.array(kept[1:]) - 1])
