"""Studies, with the names and habits of Optuna's."""

from graven.study._open import create_study, get_all_study_names, list_studies, load_study
from graven.study._optimize import MaxTrialsCallback
from graven.study._record import StudyDirection
from graven.study._study import Study

__all__ = [
    "MaxTrialsCallback",
    "Study",
    "StudyDirection",
    "create_study",
    "get_all_study_names",
    "list_studies",
    "load_study",
]
