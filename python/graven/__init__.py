"""Tune models, track runs, version their data and share them, with every action in a verifiable log.

State lives in the nearest `.graven` folder, or in `GRAVEN_HOME`. With `GRAVEN_URL` and `GRAVEN_TOKEN`, the same code
works against a server.
"""

from typing import TYPE_CHECKING

from graven import (
    _native,
    data,
    distributions,
    exceptions,
    importance,
    integration,
    logging,
    operators,
    pruners,
    samplers,
    study,
    trial,
)
from graven._batch import predict_dataset
from graven._display import Rows
from graven._place import connect, query
from graven.exceptions import (
    AccessError,
    ConflictError,
    GravenError,
    InvalidInputError,
    NotFoundError,
    RejectedError,
    ServiceError,
    TrialPruned,
)
from graven.execution import Execution
from graven.pipeline import Pipeline, run_pipeline
from graven.runs import RunRecord, get_run, search_runs
from graven.study import Study, create_study, get_all_study_names, list_studies, load_study
from graven.tracking import Run, start_run
from graven.trial import Trial

if TYPE_CHECKING:
    from graven import market
    from graven._fit import fit
    from graven.models import Model, list_models, load_model
    from graven.sklearn import GravenClassifier as GravenClassifier
    from graven.sklearn import GravenRegressor as GravenRegressor
else:
    # These need numpy or scikit-learn, which take longer to import than all the rest.
    _LAZY = {
        "GravenClassifier": "sklearn",
        "GravenRegressor": "sklearn",
        "Model": "models",
        "fit": "_fit",
        "list_models": "models",
        "load_model": "models",
        "market": "market",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _LAZY:
            raise AttributeError(f"module 'graven' has no attribute {name!r}")
        module = import_module(f"graven.{_LAZY[name]}")
        return module if name == _LAZY[name] else getattr(module, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


__version__ = _native.VERSION

__all__ = [
    "AccessError",
    "ConflictError",
    "Execution",
    "GravenError",
    "InvalidInputError",
    "Model",
    "NotFoundError",
    "Pipeline",
    "RejectedError",
    "Rows",
    "Run",
    "RunRecord",
    "ServiceError",
    "Study",
    "Trial",
    "TrialPruned",
    "connect",
    "create_study",
    "data",
    "distributions",
    "exceptions",
    "fit",
    "get_all_study_names",
    "get_run",
    "importance",
    "integration",
    "list_models",
    "list_studies",
    "load_model",
    "load_study",
    "logging",
    "market",
    "operators",
    "predict_dataset",
    "pruners",
    "query",
    "run_pipeline",
    "samplers",
    "search_runs",
    "start_run",
    "study",
    "trial",
]
