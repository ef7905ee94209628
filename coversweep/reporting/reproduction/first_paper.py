"""Samuelson and Brown: Table I and Figs. 2 to 14."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import coversweep as cs
from coversweep.reporting import plots
from coversweep.reporting.page import Listing, Picture, Section
from coversweep.reporting.reproduction.claims import UNTESTABLE, Claim, Measured, exhibit, verdict
from coversweep.reporting.reproduction.study import Study
from coversweep.storage.query.intervals import wilson

_COMPARED = ["exact", "perceptron", "mlp", "svm"]
_ALIKE = 0.1  # in mean f


def sections(study: Study) -> Iterator[Section]:
    yield Section(
        "Samuelson and Brown (2011)",
        "Application of Cover's Theorem to the Evaluation of the Performance of CI Observers. Here a sample counts as "
        "separated if its AUC is 1, and the SVM does regression, as the paper's epsilon implies.",
    )
    yield _labelings(study.cube("labelings"))
    yield _theorem(study.cube("theorem"))
    tuning = study.cube("tuning")
    yield _learning_rate(tuning)
    yield _roc(study.cube("roc"))
    yield _scale(tuning)
    observers = study.cube("observers")
    yield _observers(observers.sel(observer=_COMPARED))
    yield _surfaces(study.cube("surfaces"))
    yield _planted(study.cube("planted"))
    real, control = study.real_and_control()
    yield _real_data(real, control, observers, study)
    yield _scales(observers, real, study)


def _lead(cube: xr.Dataset, first: str, second: str) -> Measured:
    return Measured.over_trials(cube["separated"].sel(observer=first) - cube["separated"].sel(observer=second))


def _labelings(cube: xr.Dataset) -> Section:
    counts = cube["count"].isel(observer=0, drop=True).compute()
    N = counts["N"]
    published = xr.concat([2 * N, N**2 - N + 2, (N**3 - 3 * N**2 + 8 * N) // 3], counts["d"])
    wrong = int((counts != published).sum())
    edge = [int(counts.sel(d=d, N=d + 2).max()) for d in counts["d"].values]
    whole = [2 ** (d + 2) for d in counts["d"].values.tolist()]
    claims = [
        Claim(
            "The counts C(N,d) for d = 1, 2 and 3.",
            f"{counts.size - wrong:,} of {counts.size:,} exhaustive counts equal them.",
            verdict(not wrong, wrong),
        ),
        Claim(
            "Every labeling is separable up to N = d + 2.",
            f"at N = d + 2 the counts are {edge} of {whole}.",
            verdict(edge == whole, edge != whole),
        ),
    ]
    table = xr.Dataset({"published": published, "counted": counts.min("trial").astype(int)}).to_dataframe(["d", "N"])
    section = exhibit("Table I: counts of separable labelings", claims, [])
    section.listings = [Listing("Table I", table.reset_index().eval("f = counted / 2**N"))]
    return section


def _theorem(cube: xr.Dataset) -> Section:
    at_capacity = cube["separated"].sel(N=2 * (cube["d"] + 1)).compute()
    half = Measured(*map(float, wilson(at_capacity.sum().values, at_capacity.count().values)))
    claim = Claim("Half of all labelings are separable at N = 2(d+1).", f"{half}, pooled over d.", half.matches(0.5, 0))
    pictures = [
        Picture.of("Fig. 2: the theorem.", plots.theory()),
        Picture.of("Fig. 2 measured: proved verdicts.", plots.f(cube)),
    ]
    return exhibit("Fig. 2: the theorem", [claim], pictures)


def _learning_rate(cube: xr.Dataset) -> Section:
    tuned = cs.tuning(cube, "learning_rate").compute().isel(family=0)
    best, there = float(tuned["best"]), Measured.of(tuned.sel(learning_rate=0.075), "rate")
    near = 0.5 <= best / 0.075 <= 2
    ours = f"{tuned['finding'].item()} ({float(tuned['rate'].max()):.3f}). At 0.075 it is {there}."
    claim = Claim(
        "The MLP's best learning rate is about 0.075 (we allow a factor of 2).", ours, verdict(near, not near)
    )
    return exhibit(
        "Fig. 3: the learning rate",
        [claim],
        [Picture.of("Fig. 3: planted labels.", plots.tuning(cube, "learning_rate"))],
    )


def _roc(cube: xr.Dataset) -> Section:
    trial = next(at for at in cube["trial"].values if np.sum(cs.replay(cube, trial=at).y == 1) == 7)
    claim = Claim(
        "An ROC curve of seven points in each class.",
        "one made in the same way; the paper's points are not given.",
        UNTESTABLE,
    )
    return exhibit(
        "Fig. 4: an ROC curve", [claim], [Picture.of("Fig. 4: one trial.", plots.roc(cube.sel(trial=trial)))]
    )


def _scale(cube: xr.Dataset) -> Section:
    tuned = cs.tuning(cube, "s").compute().isel(family=0)
    first, last = (Measured.of(tuned.isel(s=at), "rate") for at in (0, -1))
    falls = (tuned["high"].values[1:] < tuned["low"].values[:-1]).any()
    ours = f"the rate goes from {first} to {last}, and {'falls' if falls else 'never falls clearly'} on the way."
    claim = Claim(
        "The SVM's fit rises with s, and has no optimum.", ours, verdict(last.low > first.high and not falls, falls)
    )
    return exhibit("Fig. 5: the SVM's scale", [claim], [Picture.of("Fig. 5: planted labels.", plots.tuning(cube, "s"))])


def _observers(cube: xr.Dataset) -> Section:
    def claim(text: str, observer: str, criterion: str, low: float, high: float) -> Claim:
        index = Measured.of(cs.complexity(cube.sel(observer=observer, d=25), criterion).compute(), "index")
        return Claim(text, f"its complexity index at d = 25 is {index:2}.", index.within(low, high))

    claims = [
        claim("The perceptron comes near the ideal (an index over 0.9).", "perceptron", "auc", 0.9, np.inf),
        claim("The MLP falls well short of it (an index under 0.8).", "mlp", "auc", 0, 0.8),
        claim("The SVM exceeds it, if separated means AUC = 1.", "svm", "auc", 1, np.inf),
        claim("The SVM exceeds it, if separated means no errors.", "svm", "threshold", 1, np.inf),
    ]
    pictures = [
        Picture.of("Fig. 6: by AUC = 1.", plots.f(cube)),
        Picture.of("Fig. 6 by threshold: no errors.", plots.f(cube, "threshold")),
    ]
    return exhibit("Fig. 6: three observers", claims, pictures)


def _surfaces(cube: xr.Dataset) -> Section:
    ideal = cs.f_surface(cube.sel(observer="exact"))["ideal"]
    exact = Measured.over_trials(cube["separated"].sel(observer="exact") - ideal)
    mlp, svm = _lead(cube, "mlp", "exact"), _lead(cube, "svm", "exact")
    claims = [
        Claim(
            "A hyperplane has this surface (to 0.01).",
            f"the mean of measured f less the theorem is {exact:4}.",
            exact.within(-0.01, 0.01),
        ),
        Claim(
            "The MLP's surface lies below the ideal.",
            f"its mean f less that of the ideal is {mlp}.",
            mlp.within(high=0),
        ),
        Claim(
            "The SVM's surface lies above the ideal.", f"its mean f less that of the ideal is {svm}.", svm.within(low=0)
        ),
    ]
    pictures = [
        Picture.of("Fig. 7: the theorem.", plots.ideal_surface(cube["N"].values.tolist(), cube["d"].values.tolist())),
        Picture.of("Fig. 8: the MLP.", plots.surface(cube.sel(observer="mlp"))),
        Picture.of("Fig. 9: the SVM.", plots.surface(cube.sel(observer="svm"))),
    ]
    return exhibit("Figs. 7 to 9: surfaces", claims, pictures)


def _planted(cube: xr.Dataset) -> Section:
    largest = cube.isel(N=-1)
    claims, pictures, lead, there = [], [], _lead(largest, "svm", "mlp"), f"at N = {int(largest['N'])}"
    for number, name in ((10, "mlp"), (11, "svm")):
        rate = Measured.over_trials(largest["separated"].sel(observer=name))
        text = f"The {name.upper()} falls well short of f = 1 on separable labels (a mean under 0.95)."
        claims.append(Claim(text, f"its mean f {there} is {rate}.", rate.within(high=0.95)))
        pictures.append(Picture.of(f"Fig. {number}: the {name.upper()}.", plots.surface(cube.sel(observer=name))))
    claims.append(
        Claim(
            "There the SVM does markedly better (by 0.05).",
            f"its mean f less the MLP's {there} is {lead}.",
            lead.within(low=0.05),
        )
    )
    return exhibit("Figs. 10 and 11: planted labels", claims, pictures)


def _on_microarray(claim: Claim, study: Study) -> Claim:
    return (
        claim
        if study.is_microarray
        else claim._replace(ours=f"{claim.ours} These data are no microarray.", verdict=UNTESTABLE)
    )


def _real_data(real: xr.Dataset, control: xr.Dataset, simulated: xr.Dataset, study: Study) -> Section:
    shown, claims = [*_COMPARED, "perceptron, standardised"], []
    # Fig. 6's curve at d = 25, read at the same ratios N/2(d+1).
    curve = simulated["separated"].sel(d=25).compute().dropna("N", how="all")
    matching = curve.interp(N=(int(real["N"][0]) * 26 / (real["d"].values + 1)).clip(*curve["N"].values[[0, -1]]))
    for name in shown[1:]:
        measured, same_sizes = (Measured.over_trials(cube["separated"].sel(observer=name)) for cube in (real, control))
        earlier = Measured.over_trials(matching.sel(observer=name.partition(",")[0]))
        text = f"Curves on microarray data resemble those of Fig. 6 (mean f within {_ALIKE}): {name}."
        ours = f"mean f is {measured} here, {earlier} in Fig. 6, and {same_sizes} on Gaussian points of these sizes."
        claims.append(_on_microarray(Claim(text, ours, measured.less(earlier).within(-_ALIKE, _ALIKE)), study))
    pictures = [
        Picture.of(f"Fig. 12: {study.data_name}.", plots.f(real.sel(observer=shown))),
        Picture.of("Fig. 12 control: Gaussian points of the same sizes.", plots.f(control.sel(observer=shown))),
    ]
    section = exhibit("Fig. 12: real data", claims, pictures)
    section.text = f"Random labels and random features of {study.data_name}, at N = {int(real['N'][0])}."
    section.text += (
        "" if study.is_microarray else " They come with scikit-learn. For a microarray, give --microarray FILE."
    )
    return section


def _scales(simulated: xr.Dataset, real: xr.Dataset, study: Study) -> Section:
    claims, pictures = [], []
    for number, name, cube in ((13, "simulated points", simulated), (14, study.data_name, real)):
        machines = cube["observer"].values[cube["family"].values == "svm"].tolist()
        lead = _lead(cube, machines[-1], "exact")
        ours = f"on {name}, the mean f of {machines[-1]} less that of the ideal is {lead}."
        claim = Claim(f"With a large s the SVM outdoes any hyperplane (Fig. {number}).", ours, lead.within(low=0))
        claims.append(claim if cube is simulated else _on_microarray(claim, study))
        pictures.append(Picture.of(f"Fig. {number}: {name}; svm has s = 1.", plots.f(cube.sel(observer=machines))))
    return exhibit("Figs. 13 and 14: the SVM at several scales", claims, pictures)
