"""Which parameters matter."""

from graven.study import Study


def get_param_importances(study: Study) -> dict[str, float]:
    """Each parameter's share in the variation of the first objective, largest first."""
    return study.importance()
