"""Trades a tree's accuracy against its size. Written for Optuna, but for the import."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import graven as optuna

x_train, x_valid, y_train, y_valid = train_test_split(*load_digits(return_X_y=True), random_state=0)


def objective(trial: optuna.Trial) -> tuple[float, float]:
    tree = DecisionTreeClassifier(ccp_alpha=trial.suggest_float("alpha", 1e-4, 0.1, log=True)).fit(x_train, y_train)
    return tree.score(x_valid, y_valid), tree.get_n_leaves()


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(directions=["maximize", "minimize"])
study.optimize(objective, n_trials=20, timeout=60)
for trial in study.best_trials:
    print(trial.number, trial.values, trial.params)
