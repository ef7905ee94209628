"""The built-in observers of each experiment, by kind."""

from coversweep.tasks.observers.base import Observer
from coversweep.tasks.observers.exact import Exact
from coversweep.tasks.observers.foreign import Foreign, ForeignClassifier, ForeignRowLearner
from coversweep.tasks.observers.learners import AlphaPerceptron, LevenbergMarquardt
from coversweep.tasks.observers.trained import Mlp, Perceptron, Svm
from coversweep.tasks.observers.vertices import ExactVertices, Sampled

_CLASSES: dict[str, list[type[Observer]]] = {
    "cover": [Exact, Perceptron, Mlp, Svm],
    "one-against-all": [ExactVertices, Sampled, AlphaPerceptron, LevenbergMarquardt],
}
BUILT_IN = {experiment: {kind.kind: kind for kind in kinds} for experiment, kinds in _CLASSES.items()}
FOREIGN: dict[str, type[Foreign]] = {"cover": ForeignClassifier, "one-against-all": ForeignRowLearner}
