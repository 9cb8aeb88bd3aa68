"""Splits a table among owners and users, and gives them label rules."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans

Rows = NDArray[np.intp]

LABELS = 100
"""A user's first rows, whose labels a search may see. The rest are test rows."""
FEWEST_TEST_ROWS, MOST_TEST_ROWS = 100, 400
FEWEST_OWNER_ROWS = 40
LEVELS = 30
"""The commonest values of a category each get a column of numbers."""
CLUSTERED_ROWS = 20_000


@dataclass(frozen=True)
class Population:
    name: str
    target: str
    task: str
    table: pd.DataFrame
    owners: list[Rows]
    users: list[Rows]
    rules_differ: bool = False

    @property
    def features(self) -> pd.DataFrame:
        return self.table.drop(columns=self.target)

    def loss(self, rows: Rows, predicted: pd.DataFrame) -> float:
        """RMSE or log loss. `predicted` has these rows, laid out as `graven predict` writes them."""
        truth = self.table[self.target].iloc[rows]
        if self.task == "regression":
            return float(np.sqrt(np.mean((predicted["prediction"].to_numpy() - truth.to_numpy()) ** 2)))
        # An owner may never have seen a class.
        given = predicted.reindex(columns="proba_" + truth, fill_value=0.0).to_numpy(float).diagonal()
        return float(-np.log(np.maximum(given, 1e-15)).mean())


def numbers(features: pd.DataFrame) -> pd.DataFrame:
    """Numbers as they are, with the mean for a gap; dates in days; categories one-hot."""
    columns = []
    for name, column in features.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append(column.fillna(column.mean()))
        elif (dates := pd.to_datetime(column, format="%Y-%m-%d", errors="coerce")).notna().all():
            columns.append((dates - dates.min()).dt.days)
        else:
            columns += [(column == level).rename(f"{name}={level}") for level in column.value_counts().index[:LEVELS]]
    return pd.concat(columns, axis=1).astype(np.float32)


def standardised(columns: pd.DataFrame) -> pd.DataFrame:
    """Columns of 0 and 1 stay so, or a rare level would outweigh all else."""
    spread = columns.std().where(~columns.isin([0, 1]).all(), 1).replace(0, 1)
    return (columns - columns.mean()) / spread


def groups(features: pd.DataFrame, by: list[str], owners: int, rng: np.random.Generator) -> list[Rows]:
    """The largest groups with equal values in the columns `by`, or else the largest k-means clusters."""
    if by:
        keys = features.groupby(by, dropna=False).ngroup().to_numpy()
    else:
        points = standardised(numbers(features)).to_numpy()
        # A tenth more than needed, since some clusters hold only a few outliers.
        clusters = KMeans(owners + owners // 10, n_init=1, random_state=int(rng.integers(2**31)))
        keys = clusters.fit(points[rng.permutation(len(points))[:CLUSTERED_ROWS]]).predict(points)
    largest = np.argsort(-np.bincount(keys), kind="stable")[:owners]
    return [rng.permutation(np.flatnonzero(keys == key)) for key in rng.permutation(largest)]


def take_users(found: list[Rows], centres: NDArray[Any], users: int, rng: np.random.Generator) -> list[Rows]:
    """A user takes up to half of one group, and of the nearest others while that is too few rows."""
    spare = {at: group[: min(len(group) // 2, len(group) - FEWEST_OWNER_ROWS)] for at, group in enumerate(found)}
    used: list[Rows] = []
    while len(used) < users and sum(map(len, spare.values())) >= LABELS + FEWEST_TEST_ROWS:
        distances = np.linalg.norm(centres - centres[min(spare)], axis=1)
        rows = np.empty(0, np.intp)
        while len(rows) < LABELS + FEWEST_TEST_ROWS:
            rows = np.append(rows, spare.pop(min(spare, key=distances.item)))
        used.append(rng.permutation(rows)[: LABELS + MOST_TEST_ROWS])
    return used


def split(
    path: Path, about: dict[str, Any], by: list[str], owners: int, users: int, rows: int, seed: int
) -> Population:
    """Each owner has up to `rows` of one group. No two parties share a row."""
    name, target, task = about["name"], about["target"], about["task"]
    table = pd.read_csv(path, dtype=None if task == "regression" else {target: str}).dropna(subset=target)
    if unknown := set(by) - (set(table.columns) - {target}):
        sys.exit(f"{name} has no feature {', '.join(sorted(unknown))}")
    rng = np.random.default_rng(seed)
    found = groups(table.drop(columns=target), by, owners, rng)
    if (enough := sum(len(group) >= FEWEST_OWNER_ROWS for group in found)) < owners:
        sys.exit(f"{name} has {enough} groups of {FEWEST_OWNER_ROWS} rows or more, too few for {owners} owners")
    points = standardised(numbers(table.drop(columns=[target, *by]))).to_numpy()
    used = take_users(found, np.array([points[group].mean(axis=0) for group in found]), users, rng)
    if not used:
        sys.exit(f"{name} has no rows to spare for a user")
    taken = np.concatenate(used)
    owned = [group[~np.isin(group, taken)][:rows] for group in found]
    # The columns that say who owns a row would give the answer away.
    return Population(name, target, task, table.drop(columns=by).reset_index(drop=True), owned, used)


def label_rules(population: Population) -> list[NDArray[Any]]:
    """The whole target under each rule. The first rule is the table's own."""
    labels = population.table[population.target]
    measures = numbers(population.features)
    varied = measures[measures.nunique().idxmax()]
    if population.task == "regression":
        tilt = labels.std() * (varied.rank(pct=True) - 0.5) * 2
        return [rule.to_numpy(float) for rule in (labels, labels * 1.5, 2 * labels.mean() - labels, labels + tilt)]
    classes = sorted(labels.unique())
    following = labels.map(dict(zip(classes, classes[1:] + classes[:1], strict=True)))
    high = varied > varied.median()
    return [
        rule.to_numpy() for rule in (labels, following, labels.where(high, following), following.where(high, labels))
    ]


def with_differing_rules(population: Population, seed: int) -> Population:
    """A user's rule is drawn apart from that of the owner whose inputs it shares."""
    rng, rules = np.random.default_rng([seed, 1]), label_rules(population)
    labels = rules[0].copy()
    for parties in (population.owners, population.users):
        for rows, turn in zip(parties, rng.permutation(len(parties)), strict=True):
            labels[rows] = rules[turn % len(rules)][rows]
    return replace(population, table=population.table.assign(**{population.target: labels}), rules_differ=True)
