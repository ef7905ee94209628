import html.parser
from pathlib import Path

import pytest
import xarray as xr

import coversweep as cs
from coversweep.reporting.reproduction.claims import Measured

HOSTILE = r"<script>alert(1)</script> $\oops{$ _x"


@pytest.mark.parametrize(
    ("store", "asked"),
    [
        *(("cover", kind) for kind in ("f", "surface --observer mlp", "heatmap", "difference", "complexity", "tuning")),
        ("cover", "roc --N 12 --d 5 --trial 1"),
        ("cover", "surface --d 5 --observer mlp"),
        ("cover", "f --N 12"),
        ("hull", "fsep"),
        ("hull", "fraction --along d"),
        ("hull", "points --M 30 --d 2 --trial 0"),
    ],
)
def test_every_kind_of_plot_is_written(store, asked, cli, request):
    cli("plot", request.getfixturevalue(f"{store}_store"), "--kind", *asked.split(), "--out", "p.svg")
    assert Path("p.svg").read_text().count("<path") > 20


def test_a_plot_shows_the_measured_values_and_each_observer_keeps_its_colour(cover_store):
    cube = cs.open_cube(cover_store).sel(d=5)
    whole, part = (
        {line.get_label(): line for line in cs.plots.f(each).axes[0].lines} for each in (cube, cube.isel(observer=[5]))
    )
    assert whole["mlp"].get_ydata().tolist() == cs.f_surface(cube)["f"].sel(observer="mlp").dropna("N").values.tolist()
    assert whole["svm(s=2)"].get_color() == part["svm(s=2)"].get_color()
    assert len({line.get_color() for line in whole.values()}) == len(whole)


def test_twenty_observers_in_a_half_finished_cube_each_have_their_own_look():
    spec = {"trials": 9, "d": 2, "N": [4, 8], "observers": [{"kind": "svm", "grid": {"s": list(range(1, 21))}}]}
    cs.run(spec, "s")
    figure = cs.plots.f(cs.run(spec | {"d": 3, "N": 6, "observers": "exact"}, "s"))
    assert len({(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}) == 21
    for suffix, magic in {"png": b"\x89PNG", "pdf": b"%PDF"}.items():
        cs.plots.save(figure, f"f.{suffix}")
        assert Path(f"f.{suffix}").read_bytes().startswith(magic)


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_report_is_self_contained_and_names_stay_text(hull_store, cli, tmp_path):
    Path("private.csv").write_text("a,b\n" + "".join(f"{i * 7 % 11},{i * i % 13}\n" for i in range(12)))
    observers = ["exact", {"kind": "svm", "name": HOSTILE, "grid": {"s": [1, 2]}}]
    cs.run({"trials": 200, "d": 2, "N": [3, 5, 7, 9], "observers": observers, "points": {"file": "private.csv"}}, "s")
    cli("report", "s", hull_store, "--out", "r.html")
    page = Page("r.html")
    assert "script" not in {tag for tag, _ in page.tags}
    assert {each[name][:5] for _, each in page.tags for name in ("src", "href") if name in each} == {"data:"}
    for words in (
        HOSTILE,
        "exact at d = 2: by AUC = 1, the index is",
        "patterns are separable",
        "'trials': 200",
        "numpy",
    ):
        assert words in page.text
    assert str(tmp_path) not in page.text


def test_results_show_themselves_in_a_notebook(cover_store):
    assert cs.plots.theory()._repr_png_().startswith(b"\x89PNG")
    assert repr(cs.one_against_all([[0], [1], [2]])) == "<2 of 3 rows are separable from all the rest>"
    assert isinstance(cs.f_surface(cs.open_cube(cover_store)), xr.Dataset)


def test_progress_shows_in_a_notebook(monkeypatch, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    cs.run({"trials": 9, "d": 2, "N": 4}, "s")
    assert "\r100%  9 of 9 outcomes" in capsys.readouterr().err


def test_a_verdict_follows_from_the_interval():
    measured = Measured(0.5, 0.4, 0.6)
    assert [measured.within(low) for low in (0.3, 0.5, 0.7)] == ["reproduced", "not testable", "differs"]
    assert [measured.matches(published, 0.05) for published in (0.64, 0.66)] == ["reproduced", "differs"]
