"""Chooses between two scikit-learn models. Written for Optuna, but for the import."""

from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import graven as optuna

features, labels = load_wine(return_X_y=True)


def objective(trial: optuna.Trial) -> float:
    if trial.suggest_categorical("model", ["svc", "forest"]) == "svc":
        model = SVC(C=trial.suggest_float("c", 1e-3, 1e3, log=True))
    else:
        model = RandomForestClassifier(10, max_depth=trial.suggest_categorical("depth", [2, 4, 8, None]))
    return float(cross_val_score(model, features, labels, cv=3).mean())


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=1))
study.optimize(objective, n_trials=20)
print(study.best_value, study.best_params, optuna.importance.get_param_importances(study))
