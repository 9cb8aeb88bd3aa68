"""Tunes LightGBM, and prunes the trials that fall behind. Written for Optuna, but for the import."""

import lightgbm
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import graven as optuna

x_train, x_valid, y_train, y_valid = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)


def objective(trial: optuna.Trial) -> float:
    params = {
        "objective": "binary",
        "verbosity": -1,
        "num_threads": 1,
        "learning_rate": trial.suggest_float("learning_rate", 1e-3, 0.3, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 2, 64),
    }
    train, valid = lightgbm.Dataset(x_train, y_train), lightgbm.Dataset(x_valid, y_valid)
    prune = optuna.integration.LightGBMPruningCallback(trial, "binary_logloss")
    booster = lightgbm.train(params, train, 30, valid_sets=[valid], callbacks=[prune])
    return float(booster.best_score["valid_0"]["binary_logloss"])


study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_warmup_steps=5), sampler=optuna.samplers.TPESampler(1))
study.optimize(objective, n_trials=25)
pruned = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.PRUNED])
print(f"{len(pruned)} pruned; the best is {study.best_trial}")
