"""Callbacks that report a booster's progress to its trial, and prune it."""

from __future__ import annotations

from typing import Any

from graven.exceptions import InvalidInputError, TrialPruned
from graven.trial import Trial


def _report(trial: Trial, value: float, step: int) -> None:
    trial.report(value, step)
    if trial.should_prune():
        raise TrialPruned(f"pruned at iteration {step}")


def _missing(wanted: object, found: object) -> InvalidInputError:
    return InvalidInputError(f"the booster does not evaluate {wanted}", f"it evaluates {found}")


class LightGBMPruningCallback:
    """For the `callbacks` of `lightgbm.train`, `lightgbm.cv` and its estimators' `fit`."""

    def __init__(self, trial: Trial, metric: str, valid_name: str = "valid_0", report_interval: int = 1) -> None:
        self._trial, self._metric, self._valid_name, self._interval = trial, metric, valid_name, report_interval

    def __call__(self, env: Any) -> None:
        if (env.iteration + 1) % self._interval:
            return
        results = env.evaluation_result_list or []
        for name, metric, value, higher_is_better, *_ in results:
            is_folded = hasattr(env.model, "boosters") and name in ("cv_agg", "valid")
            if (name == self._valid_name or is_folded) and metric in (self._metric, f"valid {self._metric}"):
                if higher_is_better != (self._trial.study.direction.name == "MAXIMIZE"):
                    raise InvalidInputError(
                        f'"{self._metric}" is better the other way than the study\'s value, so the best would be pruned'
                    )
                return _report(self._trial, value, env.iteration)
        raise _missing((self._valid_name, self._metric), [tuple(result[:2]) for result in results])


def XGBoostPruningCallback(trial: Trial, observation_key: str) -> Any:
    """For XGBoost's `callbacks`. The key is as XGBoost prints it, such as `validation-auc`."""
    import xgboost

    class Callback(xgboost.callback.TrainingCallback):  # type: ignore[misc]
        def after_iteration(self, model: object, epoch: int, evals_log: dict[str, dict[str, list[Any]]]) -> bool:
            last = {f"{name}-{key}": values[-1] for name, log in evals_log.items() for key, values in log.items()}
            if observation_key not in last:
                raise _missing(observation_key, list(last))
            value = last[observation_key]
            _report(trial, value[0] if isinstance(value, tuple) else value, epoch)
            return False

    return Callback()
