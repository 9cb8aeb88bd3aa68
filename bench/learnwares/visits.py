"""Owners publish; then each user searches in every way, and each pick is scored on the user's test rows."""

import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.typing import NDArray

from learnwares.ours import Market
from learnwares.owners import LABELS, Population, Rows, numbers

TOLERANCE = 1.05
FEW_LABELS = 50
OWNER_TRIALS, USER_TRIALS = 1, 8

UNLABELLED = "--share-spec, no labels"
LABELLED = {count: f"--share-spec, {count} labels" for count in (FEW_LABELS, LABELS)}
ANCHORS, EVERY_MODEL = "anchors", "testing every model"
REUSE, OWN_FIT, OWN_LIGHTGBM = "reuse", "graven fit", "default LightGBM"


@dataclass(frozen=True)
class Visit:
    """What came of one user."""

    losses: NDArray[np.float64]
    """The test loss of each owner's model, whether the market took it or not."""
    picks: dict[str, int | None]
    """The owner that each way of searching put first."""
    trained: dict[str, float]
    """The test loss of each model that was made with the user's labels."""
    tested: int
    """How many models the search by anchors ran."""

    def misses(self, pick: int | None, among: list[int]) -> bool:
        return pick is None or bool(self.losses[pick] > TOLERANCE * self.losses[among].min())


@dataclass(frozen=True)
class Outcome:
    population: Population
    accepted: list[int]
    visits: list[Visit]


def play(program: Path, population: Population) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        market = Market(program, Path(folder), population)
        tables = [market.write(f"owner-{at}", rows) for at, rows in enumerate(population.owners)]
        models = [market.fit(table, OWNER_TRIALS) for table in tables]
        listed = publish(market, models, tables)
        # A user gets the published copy, which lacks what was rare at its owner's.
        for learnware, owner in listed.items():
            models[owner] = market.fetch(learnware)
        on_labels, on_test = score(market, models)
        visits = [visit(market, listed, at, on_labels[at], on_test[at]) for at in range(len(population.users))]
    return Outcome(population, sorted(listed.values()), visits)


def publish(market: Market, models: list[str], tables: list[Path]) -> dict[str, int]:
    """The owner of each learnware."""
    answers = [market.publish(model, table) for model, table in zip(models, tables, strict=True)]
    listed = {answer["learnware"]: at for at, answer in enumerate(answers) if "error" not in answer}
    islands = Counter(answers[at]["island"] for at in listed.values())
    print(f"{market.population.name}: islands of {sorted(islands.values(), reverse=True)}", file=sys.stderr)
    for model, answer in zip(models, answers, strict=True):
        if "error" in answer:
            print(f"  refused {model}: {answer['error']['message']}", file=sys.stderr)
    if not listed:
        raise RuntimeError(f"the market took no model of {market.population.name}")
    return listed


def score(market: Market, models: list[str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Losses by user and owner, on the labelled rows and on the test rows."""
    population = market.population
    everyone = np.concatenate(population.users)
    table = market.write("everyone", everyone, labelled=False)
    losses = np.empty((2, len(population.users), len(models)))
    for owner, model in enumerate(models):
        predicted = market.predict(model, table).set_axis(everyone)
        for user, rows in enumerate(population.users):
            losses[:, user, owner] = [population.loss(part, predicted.loc[part]) for part in np.split(rows, [LABELS])]
    return losses[0], losses[1]


def visit(
    market: Market, listed: dict[str, int], user: int, on_labels: NDArray[np.float64], on_test: NDArray[np.float64]
) -> Visit:
    rows = market.population.users[user]
    tables = {count: market.write(f"user-{user}-{count}", rows[:count]) for count in LABELLED}
    found = {way: market.search(*market.labelled(tables[count]), "--share-spec") for count, way in LABELLED.items()}
    found[UNLABELLED] = market.search("--data", market.write("inputs", rows, labelled=False), "--share-spec")
    found[ANCHORS] = market.search(*market.labelled(tables[LABELS]))
    picks = {way: listed[each["results"][0]["learnware"]] if each["results"] else None for way, each in found.items()}
    picks[EVERY_MODEL] = min(listed.values(), key=lambda owner: on_labels[owner])
    return Visit(on_test, picks, train(market, rows, tables[LABELS], found[LABELLED[LABELS]]), found[ANCHORS]["tested"])


def train(market: Market, rows: Rows, labelled: Path, found: Any) -> dict[str, float]:
    population, test = market.population, rows[LABELS:]
    table = market.write("test", test, labelled=False)
    own = market.fit(labelled, USER_TRIALS)
    predicted = {
        # A user who found nothing is left with their own model.
        REUSE: market.predict(market.reuse(found, labelled) if found["results"] else own, table),
        OWN_FIT: market.predict(own, table),
        OWN_LIGHTGBM: lightgbm(population, rows),
    }
    return {way: population.loss(test, each) for way, each in predicted.items()}


def lightgbm(population: Population, rows: Rows) -> pd.DataFrame:
    table = population.table.iloc[rows]
    inputs, labels = numbers(table.drop(columns=population.target)).to_numpy(), table[population.target].to_numpy()
    learner = LGBMRegressor if population.task == "regression" else LGBMClassifier
    model = learner(n_jobs=1, verbose=-1).fit(inputs[:LABELS], labels[:LABELS])
    if population.task == "regression":
        return pd.DataFrame({"prediction": model.predict(inputs[LABELS:])})
    return pd.DataFrame(dict(zip("proba_" + model.classes_, model.predict_proba(inputs[LABELS:]).T, strict=False)))
