"""Nagy and Krishnamoorthy: Tables 1 and 2, and Figs. 1 to 5 and 7."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

import coversweep as cs
from coversweep.reporting import plots
from coversweep.reporting.page import Listing, Picture, Section
from coversweep.reporting.reproduction.claims import UNTESTABLE, Claim, Measured, exhibit, verdict
from coversweep.reporting.reproduction.study import Study
from coversweep.storage.query.intervals import wilson

# By spec: the paper's trials, the rounding of its Fsep, and per solver its epoch limit, Fsep and seconds.
_TABLE_1: dict[str, tuple[int, float, dict[str, tuple[str, float, float]]]] = {
    "solvers-small": (100, 0.05, {
        "exact": ("", 5.5, 7), "alpha on differences": ("100", 5.5, 0.3), "alpha on rows": ("100,000", 4.9, 239),
        "levenberg-marquardt": ("10", 5.4, 7),
    }),
    "solvers-large": (10, 0.5, {
        "exact": ("", 496, 63), "alpha on differences": ("100", 496, 9), "levenberg-marquardt": ("10", 496, 564),
    }),
}  # fmt: skip
_TABLE_2 = [[9, 1, 1], [1, 9, 1], [1, 1, 9], [8, 8, 1], [1, 8, 8], [8, 1, 8], [6, 6, 6]]


def sections(study: Study) -> Iterator[Section]:
    yield Section(
        "Nagy and Krishnamoorthy (2022)",
        "One-Against-All Halfplane Dichotomies. Arrays hold integers from 1 to 1000. The paper's N is our d, and our "
        "exact solver stands for its linear program.",
    )
    yield _seven_points(study.cube("seven-points"))
    yield _plane(study.cube("fsep-2"))
    yield _five(study.cube("fsep-5"))
    yield _twelve(study.cube("fsep-12"))
    yield _along_d(study.cube("fsep-along-d"))
    cubes = {name: study.cube(name) for name in _TABLE_1}
    yield _differences(cubes["solvers-small"])
    yield _solvers(cubes, study)
    yield _ranking()


def _all_separable(cube: xr.Dataset) -> list[int]:
    return np.flatnonzero((cube["fsep"].sel(observer="exact") == cube["M"]).values).tolist()


def _slope_at_100(cube: xr.Dataset) -> Measured:
    return Measured.over_trials((cube["fsep"].sel(M=110) - cube["fsep"].sel(M=90)) / 20)


def _seven_points(cube: xr.Dataset) -> Section:
    trials = _all_separable(cube)
    share = Measured(*map(float, wilson(np.array(len(trials)), np.array(cube.sizes["trial"]))))
    error = math.sqrt(share.value * (1 - share.value) / 200)
    claim = Claim(
        "All seven points are separable in 4 of 200 trials (0.02).", f"{share:4}.", share.matches(0.02, 0, error)
    )
    figure = plots.point_sets({f"trial {trial}": cs.replay(cube, trial=trial).X for trial in trials[:4]})
    return exhibit("Fig. 1: seven points", [claim], [Picture.of("Fig. 1: the first four such sets.", figure)])


def _plane(cube: xr.Dataset) -> Section:
    slope, marks = _slope_at_100(cube), cs.fsep_landmarks(cube).compute().squeeze()
    last = Measured.over_trials(cube["fsep"].isel(M=-1))
    change = Measured.over_trials(cube["fsep"].isel(M=-1) - cube["fsep"].isel(M=-2))
    peak = f"peaks at {float(marks['peak']):.1f} near M = {float(marks['M_peak']):,.0f}, and " * bool(marks["peak"] > 0)
    ours = f"it {peak}is {last:1} at M = {int(cube['M'][-1]):,}, having changed by {change:1} over the last step."
    claims = [
        Claim(
            "At d = 2 the curve is almost flat by M = 100 (a slope under 0.05).",
            f"the slope is {slope}.",
            slope.within(high=0.05),
        ),
        Claim("Fsep levels off at a limit (to within half a pattern).", ours, change.within(-0.5, 0.5)),
    ]
    pictures = [
        Picture.of("Fig. 2: the paper's range.", plots.fsep(cube.sel(M=slice(100)))),
        Picture.of("Fig. 2 extended: corners of the lattice gain twins.", plots.fsep(cube)),
    ]
    return exhibit("Fig. 2: two dimensions", claims, pictures)


def _five(cube: xr.Dataset) -> Section:
    slope, share = _slope_at_100(cube), Measured.over_trials(cube["fsep"].sel(M=100) / 100)
    claims = [
        Claim("At d = 5 the slope is about 0.75 at M = 100, read as Fsep/M.", f"{share}.", share.matches(0.75, 0.025)),
        Claim(
            "At d = 5 the slope is about 0.75 at M = 100, read as the derivative.",
            f"{slope}.",
            slope.matches(0.75, 0.025),
        ),
    ]
    return exhibit("Fig. 3: five dimensions", claims, [Picture.of("Fig. 3: d = 5.", plots.fsep(cube))])


def _twelve(cube: xr.Dataset) -> Section:
    share = Measured.over_trials(cube["fsep"].sel(M=6400) / 6400)
    claim = Claim(
        "At d = 12, 90% of 6400 patterns are separable (to the nearest 5%).", f"{share}.", share.matches(0.9, 0.025)
    )
    return exhibit("Fig. 4: twelve dimensions", [claim], [Picture.of("Fig. 4: d = 12.", plots.fsep(cube))])


def _along_d(cube: xr.Dataset) -> Section:
    share = Measured.over_trials(cube["fsep"].isel(d=-1) / cube["M"])
    claim = Claim(
        "Fsep rises with d until it is M.", f"Fsep/M at d = {int(cube['d'][-1])} is {share:4}.", share.within(low=0.99)
    )
    return exhibit("Fig. 5: along d", [claim], [Picture.of("Fig. 5: Fsep against d.", plots.fsep(cube, "d"))])


def _differences(cube: xr.Dataset) -> Section:
    trial = int(cube["fsep"].sel(observer="exact").values.argmax())
    X = cs.replay(cube, trial=trial).X
    found = cs.one_against_all(X)
    margins = np.einsum("kd,kjd->kj", found.weights, X[:, None] - X) + np.eye(len(X))
    held = (margins[found.separable] > 0).all()
    ours = f"so for {'each' if held else 'not all'} of the {found.separable.sum()} separable rows of trial {trial}."
    claim = Claim("A separable row's difference vectors lie in one half-plane.", ours, verdict(held, not held))
    return exhibit("Fig. 7: difference vectors", [claim], [Picture.of("Fig. 7: eight points.", plots.points(X))])


def _solvers(cubes: dict[str, xr.Dataset], study: Study) -> Section:
    claims, rows = [], []
    for name, (trials, rounding, solvers) in _TABLE_1.items():
        curve, seconds = cs.fsep_curve(cubes[name]).compute().squeeze(["M", "d"]), study.seconds(name, trials)
        size = f"{int(curve['M'])} × {int(curve['d'])}"
        for solver, (limit, fsep, published_seconds) in solvers.items():
            own = curve.sel(observer=solver)
            ours = Measured.of(own, "fsep")
            agreement = ours.matches(fsep, rounding, float(own["sd"]) / math.sqrt(trials))
            claims.append(
                Claim(f"Fsep is {fsep:g} at {size} by {solver}, over {trials} trials.", f"{ours:2}.", agreement)
            )
            rows.append({
                "solver": solver, "M × d": size, "published Fsep": f"{fsep:g}", "our Fsep": f"{ours:2}",
                "epoch limit": limit, "epochs used": float(own["epochs"]), "epochs to win": float(own["epochs_to_win"]),
                "published seconds": f"{published_seconds:g}", "our seconds": seconds[solver],
            })  # fmt: skip
    used = cubes["solvers-small"]["epochs_to_win"]
    logs = xr.DataArray(np.log10(used.compute()))
    factor = Measured.over_trials(logs.sel(observer="alpha on rows") - logs.sel(observer="alpha on differences"))
    ours_text = (
        f"on the rows that it wins, the factor is {Measured(*(10**end for end in factor)):0}, as a geometric mean."
    )
    claims.append(
        Claim(
            "The perceptron needs far fewer epochs on differences (ten times fewer).", ours_text, factor.within(low=1)
        )
    )
    claims.append(
        Claim("The run times.", "ours are in the table, for as many trials; machine and language differ.", UNTESTABLE)
    )
    section = exhibit("Table 1: the solvers", claims, [])
    section.listings = [Listing("Table 1", pd.DataFrame(rows))]
    return section


def _ranking() -> Section:
    frame = pd.DataFrame(_TABLE_2, columns=["a", "b", "c"])
    ranked = cs.rank(frame, list(frame)).rows
    weights = ranked[[f"weight_nonnegative:{name}" for name in frame]].to_numpy()
    firsts = int(ranked["first_nonnegative"].sum())
    scores = {f"under w{at + 1}": [f"{score:g}" for score in frame @ own] for at, own in enumerate(weights)}
    table = frame.assign(w=[", ".join(f"{weight:g}" for weight in own) for own in weights], **scores)
    ours = f"{firsts} of {len(frame)} are, with no negative weight."
    claim = Claim("Each of these seven rows is first under some weights.", ours, verdict(firsts == 7, firsts < 7))
    section = exhibit("Table 2: ranking", [claim], [])
    section.listings = [Listing("Table 2: each row, its weights, and its score under each row's weights", table)]
    return section
