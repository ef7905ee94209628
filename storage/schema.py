"""What a cube holds. Each variable is declared here, once."""

from typing import Any, NamedTuple

import numpy as np

FORMAT = 1
CHUNK_VALUES = 2**18
STATUS_MEANINGS = ("finished", "out_of_budget", "diverged", "raised", "crashed", "timed_out")
FIRST_FAILURE = STATUS_MEANINGS.index("raised")


class Variable(NamedTuple):
    dtype: str
    long_name: str

    @property
    def fill(self) -> float:
        return -1 if np.dtype(self.dtype).kind == "i" else np.nan

    @property
    def decoded(self) -> Any:
        """The float type that xarray gives it once missing values are NaN."""
        return np.result_type(self.dtype, np.float32)


VARIABLES = {
    "separated": Variable("int8", "1 if every positive scores strictly above every negative"),
    "errors": Variable("int32", "points on the wrong side of the observer's own threshold"),
    "auc": Variable("float32", "area under the ROC curve on the training points"),
    "count": Variable("int32", "labelings that are separated, of all 2^N"),
    "count_threshold": Variable("int32", "labelings with no error at the observer's own threshold, of all 2^N"),
    "fsep": Variable("float64", "patterns that are separable from all the rest"),
    "epochs": Variable("float32", "epochs used, averaged over all rows"),
    "epochs_to_win": Variable("float32", "epochs used, averaged over the rows that were put first"),
    "hits": Variable("int64", "probes that are separable from all the rest"),
    "probes": Variable("int64", "rows tested"),
    "status": Variable("int8", "how the trial ended"),
}


def variable_names(experiment: str, labels: str) -> tuple[str, ...]:
    """The first has a value in every trial that did not fail. `status` is last, as it is written last."""
    if experiment == "one-against-all":
        return "fsep", "epochs", "epochs_to_win", "hits", "probes", "status"
    return (
        ("count", "count_threshold", "status") if labels == "exhaustive" else ("separated", "errors", "auc", "status")
    )


def size_name(experiment: str) -> str:
    return "N" if experiment == "cover" else "M"


def attributes(name: str) -> dict[str, Any]:
    flags = {"flag_values": list(range(len(STATUS_MEANINGS))), "flag_meanings": " ".join(STATUS_MEANINGS)}
    return {"long_name": VARIABLES[name].long_name} | (flags if name == "status" else {})
