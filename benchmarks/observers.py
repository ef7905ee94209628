"""Each observer at sizes far from the usual, per trial, through cs.run on one core."""

from benchmarks.measuring import Bench, one_core, per_trial
from benchmarks.sweeps import OBSERVERS, peer_seconds

_SHAPES = {"ratio 0.25": 0.25, "ratio 4": 4, "7 ratios": {"start": 0.25, "stop": 1.75, "num": 7}}


def run(bench: Bench) -> None:
    stream = bench.stream
    matrix = (
        7 + stream.normal(size=(300, 8)) @ stream.normal(size=(8, 5000)) / 3 + stream.normal(size=(300, 5000))
    ).round(2)
    kinds = {
        "planted": {"labels": "planted"},
        "integers 1..3": {"points": {"kind": "integers", "range": 3}},
        "expression-like matrix": {"points": matrix},
    }
    cases = {
        f"d = {d}, {name}": {"d": d, "ratio": ratio if d > 1 or ratio != 0.25 else 0.5}
        for d in (1, 2, 60, 250, 500)
        for name, ratio in _SHAPES.items()
    }
    cases["d = 1, N = 2"] = cases.pop("d = 1, ratio 0.25")
    cases |= {
        f"d = {d}, {name}": {"d": d, "ratio": [0.5, 1, 2]} | kind for d in (2, 60) for name, kind in kinds.items()
    }
    cases |= {"d = 500, planted": {"d": 500, "ratio": 2, "labels": "planted"}, "d = 2, N = 3000": {"d": 2, "N": 3000}}
    with one_core():
        for name, (observer, _, judges) in OBSERVERS.items():
            strong = {peer: judge for peer, judge in judges.items() if peer != "linprog"}
            for case, keys in sorted(cases.items(), key=lambda case: case[1]["d"]):
                if bench.wants(job := f"{name}, {case}"):
                    spec = {"seed": bench.seed, "observers": [observer]} | keys
                    large = keys["d"] > 60 and name == "exact"  # there highspy takes minutes
                    bench.row(
                        job,
                        per_trial(spec, 0.4),
                        peer_seconds(bench, spec, {"nnls": strong["nnls"]} if large else strong, 0.25),
                    )
