"""A scaling experiment's speed-up, efficiency, and where its time went."""

import pandas as pd
from matplotlib.figure import Figure

from coversweep.reporting.plots import canvas


def scaling(table: pd.DataFrame) -> Figure:
    """From the table of `coversweep scaling`."""
    figure, (speedup, efficiency, spent) = canvas.panels(3)
    for at, (mode, runs) in enumerate(table.groupby("mode")):
        look = {"color": canvas.PALETTE[at], "marker": canvas.MARKERS[at], "label": f"{mode} scaling"}
        speedup.plot(runs["workers"], runs["speedup"], **look)
        efficiency.plot(runs["workers"], runs["efficiency"], **look)
    strong = table[table["mode"] == "strong"]
    speedup.plot(strong["workers"], strong["workers"], label="ideal", **canvas.THEORY)
    efficiency.axhline(1, **canvas.THEORY)
    speedup.set(ylabel="speed-up", xticks=strong["workers"])
    efficiency.set(ylabel="efficiency", xticks=strong["workers"], ylim=(0, max(1.1, 1.05 * table["efficiency"].max())))
    parts = {"task": "computing", "idle": "idle", "driver": "driver", "storing": "storing"}
    below = 0
    for at, (part, label) in enumerate(parts.items()):
        seconds = strong[f"{part}_seconds"].to_numpy()
        spent.bar(strong["workers"].astype(str), seconds, bottom=below, color=canvas.PALETTE[4 + at])
        spent.plot([], [], "s", color=canvas.PALETTE[4 + at], label=label)
        below += seconds
    spent.set_ylabel("seconds in all (strong scaling)")
    return canvas.finished(figure, "workers")
