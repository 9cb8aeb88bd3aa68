"""Tune models, track runs, version their data and share them, with every action in a verifiable log.

State lives in the nearest `.graven` folder, or in `GRAVEN_HOME`. With `GRAVEN_URL` and `GRAVEN_TOKEN`, the same code
works against a server.
"""

from graven import (
    _native,
    data,
    distributions,
    exceptions,
    importance,
    integration,
    logging,
    pruners,
    samplers,
    study,
    trial,
)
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

__version__ = _native.VERSION

__all__ = [
    "AccessError",
    "ConflictError",
    "Execution",
    "GravenError",
    "InvalidInputError",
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
    "get_all_study_names",
    "get_run",
    "importance",
    "integration",
    "list_studies",
    "load_study",
    "logging",
    "pruners",
    "query",
    "run_pipeline",
    "samplers",
    "search_runs",
    "start_run",
    "study",
    "trial",
]
