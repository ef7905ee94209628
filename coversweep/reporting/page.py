"""One self-contained HTML page, built from sections. The template escapes everything."""

import base64
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

import coversweep
from coversweep.reporting.cells import is_text, shown
from coversweep.reporting.plots.canvas import rendered
from coversweep.storage.outputs import write_output

MOST_ROWS = 2000


class Picture(NamedTuple):
    caption: str
    png: bytes

    @classmethod
    def of(cls, caption: str, figure: Figure) -> "Picture":
        return cls(caption, rendered(figure, "png", dpi=130))


class Listing(NamedTuple):
    caption: str
    table: pd.DataFrame
    folded: bool = False


@dataclass
class Section:
    title: str
    text: str = ""
    findings: list[str] = field(default_factory=list)
    claims: list[Any] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    code: list[str] = field(default_factory=list)
    minor: bool = False


def write_page(path: Path, title: str, sections: list[Section]) -> None:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"shown": shown, "is_text": is_text, "base64": lambda png: base64.b64encode(png).decode()}
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    html = template.render(title=title, sections=sections, most_rows=MOST_ROWS, version=coversweep.__version__)
    write_output(path, html.encode())
