"""Queries as flat tables, for the command line and for reports."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import xarray as xr

import coversweep as cs
from coversweep.tasks.errors import InputError

_MEANINGS = {"auc": "every positive scores above every negative", "threshold": "no error at the observer's threshold"}


@dataclass(frozen=True)
class Question:
    """The options that some kinds of table and plot take."""

    criterion: str | None = None
    setting: str | None = None
    along: str | None = None
    spec: str | None = None
    level: float = 0.5
    row: int | None = None


def legend(criteria: list[str]) -> str:
    return "Separated " + "; ".join(f"by {name}: {_MEANINGS[name]}" for name in criteria) + "."


def frame_of(result: xr.Dataset) -> pd.DataFrame:
    """A line for each cell that holds something, with the curves along N or M one after another."""
    result = result.compute().reset_coords(drop=True)
    order = [name for name in ("observer", "d", "N", "M") if name in result.dims]
    frame = result.to_dataframe([*order, *(name for name in result.dims if name not in order)]).reset_index()
    frame = frame[[*dict.fromkeys([*next(iter(result.values())).dims, *frame])]]
    if "trials" in frame:
        frame = frame[frame["trials"] + frame["failed"] > 0]
    elif "crossing" in frame:
        frame = frame[(frame["crossing"] != "no data") | (frame.get("failed", 0) > 0)]
    if "criterion" in result.attrs:
        frame.insert(len(result.dims), "criterion", result.attrs["criterion"])
    return frame.reset_index(drop=True)


def answer(cube: xr.Dataset, kind: str, asked: Question, for_reading: bool) -> tuple[pd.DataFrame, str]:
    """A table and a line to put above it. A reader sees both criteria, and a program only the one it chose."""
    by_criterion: dict[str, Callable[[str], xr.Dataset]] = {
        "f": lambda criterion: cs.f_surface(cube, criterion),
        "complexity": lambda criterion: cs.complexity(cube, criterion, asked.along),
        "tuning": lambda criterion: cs.tuning(cube, asked.setting, criterion),
        "compare": lambda criterion: cs.compare(cube, _pair(cube)[0], _pair(cube)[1], criterion),
    }
    if kind not in by_criterion:
        return _plain(cube, kind, asked), ""
    if kind == "compare" and "fsep" in cube:
        return frame_of(by_criterion[kind]("auc").drop_attrs()), "Fsep/M of {} less that of {}.".format(*_pair(cube))
    criteria = [asked.criterion] if asked.criterion else list(_MEANINGS) if for_reading else ["auc"]
    frames = [frame_of(by_criterion[kind](criterion)) for criterion in criteria]
    heading = legend(criteria) + (" f of {} less that of {}.".format(*_pair(cube)) if kind == "compare" else "")
    if kind == "f" and len(frames) == 2:
        sides = [
            frame[["f", "low", "high"]].rename(
                columns={"f": f"f({name})", "low": f"low({name[:3]})", "high": f"high({name[:3]})"}
            )
            for name, frame in zip(criteria, frames, strict=True)
        ]
        return pd.concat([frames[0][["observer", "N", "d", "trials", "failed", "ideal"]], *sides], axis=1), heading
    return pd.concat(frames, ignore_index=True), heading


def _pair(cube: xr.Dataset) -> list[str]:
    if cube.sizes["observer"] != 2:
        raise InputError("A comparison is between two observers. Name them: --observer FIRST --observer SECOND.")
    return list(cube["observer"].values)


def _plain(cube: xr.Dataset, kind: str, asked: Question) -> pd.DataFrame:
    if kind == "auc":
        return frame_of(cs.auc_surface(cube))
    if kind == "landmarks":
        return frame_of(cs.fsep_landmarks(cube, asked.level))
    if kind == "roc":
        return frame_of(cs.roc(cube, spec=asked.spec)).drop(columns="point")
    if kind == "replay":
        X, y = cs.replay(cube, spec=asked.spec)
        points = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])
        return points if y is None else points.assign(y=y)
    frame = frame_of(cs.fsep_curve(cube, asked.along))
    return frame.drop(columns=[name for name in ("expected", "epochs", "epochs_to_win") if frame[name].isna().all()])
