"""Real learners on scikit-learn's bundled tables, cut down so that a fit takes a few milliseconds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from sklearn import datasets
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from objectives.problem import Params, Problem, choice, integer, real

BOOSTING = [
    real("learning_rate", 0.005, 1, log=True),
    integer("num_leaves", 2, 32, log=True),
    integer("min_data_in_leaf", 2, 60, log=True),
    real("feature_fraction", 0.1, 1),
    real("bagging_fraction", 0.3, 1),
    real("lambda_l1", 1e-4, 10, log=True),
    real("lambda_l2", 1e-4, 100, log=True),
]
SUPPORT_VECTORS = [real("C", 1e-2, 1e3, log=True), real("gamma", 1e-5, 1, log=True)]
SUPPORT_REGRESSION = [
    choice("kernel", "rbf poly sigmoid"),
    real("C", 1e-3, 10, log=True),
    real("gamma", 1e-4, 0.3, log=True),
    real("epsilon", 1e-2, 2, log=True),
    integer("degree", 1, 4, kernel=["poly"]),
    real("coef0", 0, 2, kernel=["poly", "sigmoid"]),
]
NETWORK = [
    real("learning_rate_init", 1e-4, 1, log=True),
    real("alpha", 1e-6, 10, log=True),
    integer("hidden_layer_sizes", 4, 64, log=True),
    integer("batch_size", 32, 200, log=True),
    real("beta_1", 0, 0.99),
    choice("activation", "relu tanh logistic"),
]
TREE = [
    integer("max_depth", 1, 12),
    integer("min_samples_leaf", 1, 60, log=True),
    real("max_features", 0.1, 1),
    real("ccp_alpha", 1e-5, 0.1, log=True),
    choice("splitter", "best random"),
]
MODELS = [
    choice("model", "svm neighbours tree logistic"),
    real("C", 1e-3, 1e3, log=True, model=["svm", "logistic"]),
    real("gamma", 1e-5, 1, log=True, model=["svm"]),
    integer("n_neighbors", 1, 40, log=True, model=["neighbours"]),
    choice("weights", "uniform distance", model=["neighbours"]),
    integer("max_depth", 1, 12, model=["tree"]),
]
DESCENT = [
    choice("loss", "hinge log_loss modified_huber"),
    choice("learning_rate", "constant invscaling optimal"),
    real("eta0", 1e-5, 1, log=True, learning_rate=["constant", "invscaling"]),
    real("alpha", 1e-6, 1, log=True),
    real("l1_ratio", 0, 1),
]
KERNEL_RIDGE = [
    choice("kernel", "rbf laplacian"),
    real("alpha", 1e-4, 100, log=True),
    real("gamma", 1e-4, 10, log=True),
]


@dataclass(frozen=True)
class Split:
    x: Any
    y: Any
    test_x: Any
    test_y: Any

    def error_rate(self, model: Any) -> float:
        return float(np.mean(model.fit(self.x, self.y).predict(self.test_x) != self.test_y))

    def rmse(self, model: Any) -> float:
        return float(np.sqrt(np.mean((model.fit(self.x, self.y).predict(self.test_x) - self.test_y) ** 2)))

    def log_loss(self, model: Any) -> float:
        chances = model.fit(self.x, self.y).predict_proba(self.test_x)[range(len(self.test_y)), self.test_y]
        return float(-np.mean(np.log(np.maximum(chances, 1e-15))))

    def boosted(self, objective: str, params: Params) -> float:
        """The objective's own loss on the test rows."""
        fixed = {"objective": objective, "bagging_freq": 1, "max_bin": 15, "num_threads": 1, "verbose": -1}
        train = lightgbm.Dataset(self.x, self.y)
        model = lightgbm.train(params | fixed, train, 20, keep_training_booster=True)
        return float(model.eval(train.create_valid(self.test_x, self.test_y), "test")[0][2])


def split(load: Callable[..., Any], instance: int, rows: int, test_rows: int) -> Split:
    x, y = load(return_X_y=True)
    order = np.random.default_rng(instance).permutation(len(y))
    x, y = scale(x)[order], (scale(y) if y.dtype.kind == "f" else y)[order]
    return Split(x[:rows], y[:rows], x[-test_rows:], y[-test_rows:])


def any_model(params: Params) -> Any:
    model = {
        "svm": SVC(),
        "neighbours": KNeighborsClassifier(),
        "tree": DecisionTreeClassifier(random_state=0),
        "logistic": LogisticRegression(max_iter=15),
    }[params["model"]]
    return model.set_params(**{name: value for name, value in params.items() if name != "model"})


def problems(instance: int) -> list[Problem]:
    digits = split(datasets.load_digits, instance, 200, 400)
    diabetes = split(datasets.load_diabetes, instance, 220, 220)
    cancer = split(datasets.load_breast_cancer, instance, 200, 360)

    def network(params: Params) -> float:
        return digits.log_loss(MLPClassifier(**params, max_iter=5, random_state=0))

    def descent(params: Params) -> float:
        return cancer.error_rate(SGDClassifier(**params, penalty="elasticnet", max_iter=5, random_state=0))

    def tree(params: Params) -> float:
        return diabetes.rmse(DecisionTreeRegressor(**params, random_state=0))

    return [
        Problem("LightGBM, diabetes", BOOSTING, lambda params: diabetes.boosted("l2", params)),
        Problem("SVM, digits", SUPPORT_VECTORS, lambda params: digits.error_rate(SVC(**params))),
        Problem("SVR, diabetes", SUPPORT_REGRESSION, lambda params: diabetes.rmse(SVR(**params))),
        Problem("neural network, digits", NETWORK, network),
        Problem("decision tree, diabetes", TREE, tree),
        Problem("four models, cancer", MODELS, lambda params: cancer.error_rate(any_model(params))),
        Problem("LightGBM, cancer", BOOSTING, lambda params: cancer.boosted("binary", params), held_out=True),
        Problem("SGD, cancer", DESCENT, descent, held_out=True),
        Problem("kernel ridge, diabetes", KERNEL_RIDGE, lambda p: diabetes.rmse(KernelRidge(**p)), held_out=True),
    ]
