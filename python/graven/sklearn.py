"""graven's learner as scikit-learn estimators."""

from __future__ import annotations

import numbers
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from graven import _fit, _frames, _native, models
from graven.exceptions import InvalidInputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["GravenClassifier", "GravenRegressor"]

_Self = TypeVar("_Self", bound="_Estimator")
_TRIALS = 8
_decoded = lru_cache(maxsize=16)(_native.Predictor)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        trials: int | None = None,
        budget: _fit.Budget = None,
        metric: str | None = None,
        name: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.trials = trials
        self.budget = budget
        self.metric = metric
        self.name = name
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.budget is not None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _rows(self, X: Any, reset: bool) -> Any:
        """A frame with named columns stays one, so that its strings, categories and dates can be used."""
        named = reset or hasattr(self, "feature_names_in_")
        if named and hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")

    def _checked(self, X: Any, y: Any, dtype: Any) -> tuple[Any, NDArray[Any]]:
        if y is None:
            raise InvalidInputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if hasattr(self, "model_"):
            delattr(self, "model_")
        X = self._rows(X, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        check_consistent_length(X, y)
        if len(y) < 2:
            raise InvalidInputError("there is nothing to learn from 1 sample", "give more rows")
        return X, y

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)]))

    def _threads(self) -> int | None:
        import joblib

        return None if self.n_jobs is None else int(joblib.effective_n_jobs(self.n_jobs))

    def _learn(self: _Self, X: Any, labels: NDArray[Any], task: str) -> _Self:
        seed = self.random_state
        seed = int(seed if isinstance(seed, numbers.Integral) else check_random_state(seed).randint(2**31 - 1))
        trials = _TRIALS if self.trials is None and self.budget is None else self.trials
        # Naming every column keeps one that happens to count the rows.
        asked: dict[str, Any] = {"task": task, "metric": self.metric, "features": self._names(), "ignore": []}
        if self.name is None:
            table, target = _frames.labelled(X, labels)
            effort = _fit.effort(self.budget, trials, seed, self._threads())
            self._encoded, model = _native.learn(table, {"target": target, **asked, **effort}), None
        else:
            asked |= {"budget": self.budget, "trials": trials, "seed": seed, "threads": self._threads()}
            model = _fit.fit(X, labels, name=self.name, **asked)
            self._encoded = _native.encoded_model(model._place.connection(), model.ref)
        self.model_: models.Model | None = model
        return self

    def _run(self, X: Any) -> NDArray[numpy.float64]:
        check_is_fitted(self)
        table = _frames.table(self._rows(X, reset=False), self._names())
        return models.run(_decoded(self._encoded), table, self._threads())[1]


class GravenClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A tuned ensemble of boosted trees.

    It runs `trials` trials, or as many as fit in `budget` seconds; with neither, 8 trials, which gives the same model
    each time. Nothing is stored unless there is a `name`: then each `fit` is a `graven.fit`, and `model_` is the
    registered model. `n_jobs` is the number of threads, all cores by default.
    """

    def fit(self, X: Any, y: Any) -> GravenClassifier:
        X, y = self._checked(X, y, None)
        check_classification_targets(y)
        self.classes_, codes = numpy.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InvalidInputError("there is nothing to learn from 1 class", "add rows of another class")
        task = "binary" if len(self.classes_) == 2 else "multiclass"
        # A registered model must know the labels. Its classes may be in another order, or join two spellings.
        self._learn(X, codes if self.name is None else y, task)
        known = self.classes_.tolist()
        learnt = known if self.model_ is None else self.model_.classes.tolist()
        self._places = [known.index(label) for label in learnt]
        return self

    def predict_proba(self, X: Any) -> NDArray[numpy.float64]:
        learnt = self._run(X)
        probabilities = numpy.zeros((len(learnt), len(self.classes_)))
        probabilities[:, self._places] = learnt
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return numpy.asarray(self.classes_[likeliest])


class GravenRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A tuned ensemble of boosted trees, with the parameters of `GravenClassifier`."""

    def fit(self, X: Any, y: Any) -> GravenRegressor:
        X, y = self._checked(X, y, numpy.float64)
        # A fold may well have one value, which the engine refuses as a mistake.
        self._constant = float(y[0]) if self.name is None and (y == y[0]).all() else None
        if self._constant is None:
            return self._learn(X, y, "regression")
        self.model_ = None
        return self

    def predict(self, X: Any) -> NDArray[numpy.float64]:
        check_is_fitted(self)
        if self._constant is None:
            return self._run(X)
        return numpy.full(self._rows(X, reset=False).shape[0], self._constant)
