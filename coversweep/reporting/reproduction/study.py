"""The sweeps behind the reproduction: the specs that ship in the package, run into one folder."""

import dataclasses
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any

import xarray as xr

import coversweep as cs
from coversweep.questions.scaling import timed
from coversweep.storage.outputs import FileName
from coversweep.storage.tables.matrix import as_matrix
from coversweep.storage.tables.table import Reading, load_table
from coversweep.sweeps.run import Where, run_sweep
from coversweep.sweeps.spec import parse_points, parse_spec
from coversweep.tasks.errors import InputError
from coversweep.tasks.notes import note

_FULL_TRIALS = 5  # times as many
_FULL_EXTRA: dict[str, dict[str, list[int]]] = {
    "theorem": {"d": [250]},
    "observers": {"d": [10, 60]},
    "fsep-2": {"M": [3_000_000, 10_000_000]},
    "fsep-5": {"M": [500, 1000, 3000, 10_000]},
    "fsep-12": {"M": [12_800, 25_600, 51_200, 102_400]},
    "fsep-along-d": {"M": [2000]},
}


def shipped(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files("coversweep").joinpath("specs", f"{name}.toml").read_text("utf-8"))


class Study:
    def __init__(
        self, folder: Path, full: bool, microarray: FileName | None, samples: str | None, where: Where
    ) -> None:
        self.folder, self.complete, self.stores = folder, True, list[Path]()
        self._full, self._where = full, where
        self.is_microarray = microarray is not None
        self.data_name, self._points = _real_data(microarray, samples)
        self._identity = parse_points(self._points, Path.cwd()).identity()
        if min(self._identity["shape"]) < 16:
            shape = "{:,} samples of {:,} features".format(*self._identity["shape"])
            raise InputError(f"{self.data_name} has {shape}, and the figures need at least 16 of each.")
        if (folder / "report.html").exists() and not (folder / "stores").is_dir():
            raise InputError(f"{folder} already has a report.html that is not from this command. Choose another --out.")
        try:
            (folder / "figures").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another --out.") from None

    def cube(self, name: str, store: str | None = None, **changes: Any) -> xr.Dataset:
        """The cells and trials that this run asks for, even if the store holds more."""
        spec = shipped(name) | changes
        if self._full:
            spec["trials"] *= _FULL_TRIALS
            spec |= {axis: spec[axis] + extra for axis, extra in _FULL_EXTRA.get(name, {}).items()}
        sweep, path = parse_spec(spec), self.folder / "stores" / f"{store or name}.zarr"
        note(f"Sweep {len(self.stores) + 1}: {path.stem}")
        self.complete &= run_sweep(sweep, path, self._where)
        self.stores.append(path)
        cube, sizes = cs.open_cube(path), sorted({size for cell in sweep.cells.values() for size in cell})
        return cube.sel({"M" if "M" in spec else "N": sizes, "d": list(sweep.cells), "trial": slice(sweep.trials - 1)})

    def real_and_control(self) -> tuple[xr.Dataset, xr.Dataset]:
        """The paper's ratios N/2(d+1), at the largest N that the data allow, on them and on Gaussian points."""
        spec, (samples, features) = shipped("microarray"), self._identity["shape"]
        N = min(spec["N"], samples, spec["N"] * (features + 1) // (max(spec["d"]) + 1))
        axes = {"N": N, "d": [max(1, (d + 1) * N // spec["N"] - 1) for d in spec["d"]]}
        real = self.cube("microarray", f"data-{self._identity['sha256'][:8]}", points=self._points, **axes)
        return real, self.cube("microarray", "control", **axes)

    def seconds(self, name: str, trials: int) -> dict[str, float]:
        """Each observer's time on one core here, with its kernel already loaded."""
        sweep = parse_spec(shipped(name))
        timed(dataclasses.replace(sweep, trials=1), Where(1))
        return dict(timed(dataclasses.replace(sweep, trials=trials), Where(1))["observers"])


def _real_data(file: FileName | None, samples: str | None) -> tuple[str, Any]:
    if file is None:
        from sklearn.datasets import load_breast_cancer

        return "the Wisconsin breast cancer data of Wolberg, Street and Mangasarian", load_breast_cancer().data
    if samples is None:  # a microarray has more probes than samples
        rows, columns = as_matrix(load_table(file, Reading()), "rows").values.shape
        samples = "columns" if rows > columns else "rows"
    return Path(file).name, {"file": str(file), "samples": samples}
