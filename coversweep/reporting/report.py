"""A report on stores: findings in words, figures, tables, failures, and what it takes to repeat them."""

import math
import os
import pprint
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

import coversweep as cs
from coversweep.reporting import plots, tables
from coversweep.reporting.cells import with_interval
from coversweep.reporting.page import Listing, Picture, Section, write_page
from coversweep.reporting.plots.canvas import CRITERIA
from coversweep.reporting.status import Status
from coversweep.storage.location import StoreName
from coversweep.storage.outputs import FileName, output_path

_MOST_FINDINGS = 30


def report(stores: StoreName | Iterable[StoreName], out: FileName = "report.html") -> Path:
    """Write one self-contained HTML file about a store or several, and return its path."""
    path = output_path(out, [".html", ".htm"])
    statuses = [Status.of(store) for store in ([stores] if isinstance(stores, str | os.PathLike) else stores)]
    write_page(path, "What the observers separate", [section for each in statuses for section in _sections(each)])
    return path


def _sections(status: Status) -> Iterator[Section]:
    done, failed, missing = (status.total(name) for name in ("done", "failed", "missing"))
    text = f"A {status.manifest.experiment} sweep: {done:,} trials done, {failed:,} failed and {missing:,} not yet run."
    section = Section(Path(status.store).name, text)
    if done:
        cube = cs.open_cube(status.store)
        (_add_fsep if "fsep" in cube else _add_cover)(section, cube, status)
    if (spare := len(section.findings) - _MOST_FINDINGS) > 0:
        section.findings[_MOST_FINDINGS:] = [f"The tables have {spare:,} more."]
    yield section
    caution = "A failed trial has no value, and widens its intervals to cover either outcome." if failed else ""
    listing = Listing("Trials by observer", pd.DataFrame(status.trials()))
    yield Section("Trials and failures", caution, status.failure_lines(), listings=[listing], minor=True)
    yield Section("To repeat it", facts=status.facts(), code=repeating(status), minor=True)


def repeating(status: Status) -> list[str]:
    """Python for each spec that has filled the store. A data file goes by its name, as its folder is private."""
    calls = []
    for spec in (run["spec"] for run in status.manifest.runs):
        if isinstance(points := spec.get("points"), dict) and "file" in points:
            spec = spec | {"points": points | {"file": Path(points["file"]).name}}
        call = "run" if "trials" in spec and spec.keys() & {"N", "M", "ratio"} else "capacity"
        keys = pprint.pformat(spec, width=100, compact=True, sort_dicts=False)
        calls.append(f"spec = {keys}\ncoversweep.{call}(spec, {Path(status.store).name!r})")
    return list(dict.fromkeys(calls))


def _add_cover(section: Section, cube: xr.Dataset, status: Status) -> None:
    indices, legend = tables.answer(cube, "complexity", tables.Question(), for_reading=True)
    fixed = "d" if "d" in indices else "N"
    section.text += f" {legend} The complexity index is 1 for an ideal hyperplane on random labels."
    for (observer, value), rows in indices.groupby(["observer", fixed], sort=False):
        readings = [f"by {CRITERIA[row.criterion]}, {_index_in_words(row)}" for row in rows.itertuples(index=False)]
        section.findings.append(f"{observer} at {fixed} = {value}: {'; '.join(readings)}.")
    for criterion, meaning in CRITERIA.items():
        section.pictures.append(Picture.of(f"The fraction separated, by {meaning}.", plots.f(cube, criterion)))
    if min(cube.sizes["N"], cube.sizes["d"]) >= 4:
        section.pictures.append(Picture.of("The difference from the ideal.", plots.difference(cube)))
    if indices[indices["criterion"] == "auc"].dropna(subset="index")[fixed].nunique() > 1:
        section.pictures.append(Picture.of("The complexity index.", plots.complexity(cube)))
    section.listings.append(Listing("Complexity index", indices))
    for setting in dict.fromkeys(name for observer in status.manifest.observers for name in observer["swept"]):
        tuned = tables.answer(cube, "tuning", tables.Question(setting=setting), for_reading=True)[0]
        if tuned["rate"].notna().any():
            found = tuned[tuned["criterion"] == "auc"].drop_duplicates("family")
            section.findings[:0] = [f"{row.family}: {row.finding}." for row in found.itertuples()]
            section.pictures.append(Picture.of(f"Tuning {setting}.", plots.tuning(cube, setting)))
            section.listings.append(Listing(f"Tuning {setting}", tuned.drop(columns=["best", "finding"]), folded=True))
    for kind, caption in {"f": "Fraction separated", **({"auc": "Mean AUC"} if "auc" in cube else {})}.items():
        if len(table := tables.answer(cube, kind, tables.Question(), for_reading=True)[0]):
            section.listings.append(Listing(caption, table, folded=True))


def _index_in_words(row: Any) -> str:
    if row.crossing == "no data":
        return "every trial failed"
    if math.isnan(row.N_half):
        return f"f crosses 1/2 {row.crossing}, if at all"
    return f"the index is {with_interval(row.index, row.low, row.high, 2)}"


def _add_fsep(section: Section, cube: xr.Dataset, status: Status) -> None:
    curve, marks = (tables.answer(cube, kind, tables.Question(), for_reading=True)[0] for kind in ("fsep", "landmarks"))
    ends = curve.dropna(subset="fsep").drop_duplicates(["observer", "d"], keep="last")
    for row in ends.merge(marks.drop(columns=["low", "high"]), on=["observer", "d"]).itertuples():
        fsep = with_interval(row.fsep, row.low, row.high, 1)
        finding = f"{row.observer} at d = {row.d}: {fsep} of M = {row.M:,} patterns are separable."
        finding += "" if math.isnan(row.M_level) else f" The fraction falls to 1/2 near M = {row.M_level:,.0f}."
        finding += "" if math.isnan(row.peak) else f" Fsep peaks at {row.peak:,.1f}, near M = {row.M_peak:,.0f}."
        section.findings.append(finding)
    section.pictures.append(Picture.of("Patterns that are separable from all the rest.", plots.fsep(cube)))
    section.pictures.append(Picture.of("The same, as a fraction of M.", plots.fsep(cube, fraction=True)))
    section.listings += [Listing("Landmarks", marks), Listing("Fsep", curve, folded=True)]
