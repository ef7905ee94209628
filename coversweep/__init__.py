"""Measure what classifiers can separate, against Cover's theorem.

Every name is imported on first use, so that `import coversweep` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from coversweep.questions.capacity import capacity as capacity
    from coversweep.questions.ranking import rank as rank
    from coversweep.questions.replay import replay as replay
    from coversweep.questions.replay import roc as roc
    from coversweep.questions.sufficiency import check as check
    from coversweep.reporting import plots as plots
    from coversweep.reporting.report import report as report
    from coversweep.reporting.reproduction import reproduce as reproduce
    from coversweep.storage.cube import open_cube as open_cube
    from coversweep.storage.query.comparison import compare as compare
    from coversweep.storage.query.complexity import complexity as complexity
    from coversweep.storage.query.fsep import fsep_curve as fsep_curve
    from coversweep.storage.query.fsep import fsep_landmarks as fsep_landmarks
    from coversweep.storage.query.surfaces import auc_surface as auc_surface
    from coversweep.storage.query.surfaces import f_surface as f_surface
    from coversweep.storage.query.tuning import tuning as tuning
    from coversweep.storage.tables.table import read_table as read_table
    from coversweep.sweeps.run import plan as plan
    from coversweep.sweeps.run import run as run
    from coversweep.tasks import theory as theory
    from coversweep.tasks.errors import CoversweepError as CoversweepError
    from coversweep.tasks.errors import InputError as InputError
    from coversweep.tasks.errors import RunError as RunError
    from coversweep.tasks.errors import StoreError as StoreError
    from coversweep.tasks.hull.extremes import one_against_all as one_against_all
    from coversweep.tasks.separation import separate as separate

_HOMES = {
    "questions.capacity": ["capacity"],
    "questions.ranking": ["rank"],
    "questions.replay": ["replay", "roc"],
    "questions.sufficiency": ["check"],
    "reporting.plots": ["plots"],
    "reporting.report": ["report"],
    "reporting.reproduction": ["reproduce"],
    "storage.cube": ["open_cube"],
    "storage.query.comparison": ["compare"],
    "storage.query.complexity": ["complexity"],
    "storage.query.fsep": ["fsep_curve", "fsep_landmarks"],
    "storage.query.surfaces": ["auc_surface", "f_surface"],
    "storage.query.tuning": ["tuning"],
    "storage.tables.table": ["read_table"],
    "sweeps.run": ["plan", "run"],
    "tasks.errors": ["CoversweepError", "InputError", "RunError", "StoreError"],
    "tasks.hull.extremes": ["one_against_all"],
    "tasks.separation": ["separate"],
    "tasks.theory": ["theory"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'coversweep' has no attribute {name!r}")
    module = importlib.import_module(f"coversweep.{_HOME_OF[name]}")
    globals()[name] = module if name in ("plots", "theory") else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*sorted(_HOME_OF), "__version__"]
