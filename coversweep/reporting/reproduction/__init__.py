"""Every table and data figure of the two papers, with each published claim set beside our measurement."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from coversweep.reporting.page import Section, write_page
from coversweep.reporting.report import repeating
from coversweep.reporting.reproduction import first_paper, second_paper
from coversweep.reporting.reproduction.claims import DIFFERS, REPRODUCED, UNTESTABLE
from coversweep.reporting.reproduction.study import Study
from coversweep.reporting.status import Status
from coversweep.storage.outputs import FileName, write_output
from coversweep.sweeps.run import Where


class Reproduction(NamedTuple):
    """`claims` has the columns where, claim, ours and verdict."""

    report: Path
    claims: pd.DataFrame
    complete: bool


def reproduce(
    out: FileName,
    full: bool = False,
    microarray: FileName | None = None,
    *,
    samples: str | None = None,
    workers: int | None = None,
    client: Any = None,
    cluster: str | os.PathLike[str] | None = None,
    keys: str | os.PathLike[str] | None = None,
) -> Reproduction:
    """Run the papers' sweeps into the folder `out`, resuming what is there, and write figures and report.html."""
    study = Study(Path(out).expanduser(), full, microarray, samples, Where(workers, client, cluster, keys))
    papers = {"Samuelson and Brown": list(first_paper.sections(study))}
    papers["Nagy and Krishnamoorthy"] = list(second_paper.sections(study))
    rows = []
    for authors, section in ((authors, section) for authors, sections in papers.items() for section in sections):
        rows += [
            {"where": f"{authors}, {section.title.partition(':')[0]}", **each._asdict()} for each in section.claims
        ]
        for picture in section.pictures:
            name = re.sub(r"\W+", "-", f"{authors.split()[0]} {picture.caption.partition(':')[0]}".lower())
            write_output(study.folder / "figures" / f"{name}.png", picture.png)
    claims, path = pd.DataFrame(rows), study.folder / "report.html"
    statuses = [Status.of(store) for store in study.stores]
    repeat = Section("To repeat it", facts={"versions": statuses[-1].facts()["versions"]})
    repeat.code = [code for status in statuses for code in repeating(status)]
    write_page(
        path,
        "Two papers, measured again",
        [_summary(claims), *(each for own in papers.values() for each in own), repeat],
    )
    write_output(study.folder / "claims.csv", claims.to_csv(index=False).encode())
    return Reproduction(path, claims, study.complete)


def _summary(claims: pd.DataFrame) -> Section:
    counts = Counter(claims["verdict"])
    text = (
        f"Of {len(claims)} claims, {counts[REPRODUCED]} are reproduced, {counts[DIFFERS]} differ and "
        f"{counts[UNTESTABLE]} are not testable here. Each verdict is computed from the stores. A published number "
        "counts as reproduced if its rounding and both sides' sampling errors cover the gap. These differ:"
    )
    differing = claims[claims["verdict"] == DIFFERS]
    return Section("Summary", text, [f"{row.where}: {row.claim}" for row in differing.itertuples()])
