"""How often a market's first pick misses, beside `learnware`; anchors beside testing every model; and reuse.

Each table is split among owners. A user has other rows of one owner's group or, where groups are small, of a few
neighbouring ones. It is played twice: with its own labels, and with four label rules dealt out among owners and
users. A pick misses if its loss on the user's test rows is over 5% above the best model's. Both markets pick among
the models that graven's accepted, except in the row that says otherwise. `learnware` takes no labels, and sketches
all of a user's inputs. Where rules differ, no search without labels can know the user's rule, so that row has no
target.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from build import release
from comparison import Comparison
from learnwares import owners, peer, visits
from learnwares.owners import LABELS, Population
from learnwares.visits import ANCHORS, EVERY_MODEL, LABELLED, OWN_FIT, OWN_LIGHTGBM, REUSE, UNLABELLED, Outcome

CORES = 2
SPLITS = ["diamonds", "hotel_rates", "flights_by_carrier:origin,dest"]
PEER, HELPED_PEER = "learnware", "learnware, on standardised columns"

Rankings = dict[str, list[list[int]]]
"""For each way to run the peer and each user, the owners, best first."""
Played = list[tuple[Outcome, Rankings]]


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tables", type=Path, required=True, help="a folder with tables.json and NAME.csv.gz")
    text = "the tables, each split by the values of its COLS, or else by clusters"
    parser.add_argument("--only", nargs="+", default=SPLITS, metavar="NAME[:COLS]", help=text)
    parser.add_argument("--graven", type=Path, help="a built program; by default a release build is made")
    peer.add_option(parser)
    parser.add_argument("--owners", type=int, default=100)
    parser.add_argument("--users", type=int, default=24, help="at most, for each table")
    parser.add_argument("--rows", type=int, default=400, help="at most, for each owner")
    parser.add_argument("--seed", type=int, default=0)
    cache = Path(tempfile.gettempdir(), "learnware-rankings")
    parser.add_argument("--cache", type=Path, default=cache, help="keeps the peer's rankings between runs")


def run(args: argparse.Namespace) -> list[Comparison]:
    program = args.graven or release("--bin", "graven")
    plain = [population(args, choice) for choice in args.only]
    rankings = [peer_rankings(args, each) for each in plain]
    ruled = [owners.with_differing_rules(each, args.seed) for each in plain]
    with ThreadPoolExecutor(CORES) as pool:
        played = list(zip(pool.map(partial(visits.play, program), plain + ruled), rankings * 2, strict=True))
    rows = []
    for rules, part in (("one rule", played[: len(plain)]), ("differing rules", played[len(plain) :])):
        for each in part:
            rows += compare(f"{each[0].population.name}, {rules}", [each], judged=False)
        rows += compare(f"All tables, {rules}", part, judged=True)
    return rows


def population(args: argparse.Namespace, choice: str) -> Population:
    tables = {table["name"]: table for table in json.loads((args.tables / "tables.json").read_text())}
    name, _, columns = choice.partition(":")
    if name not in tables:
        sys.exit(f"not in tables.json: {name}")
    by = columns.split(",") if columns else []
    return owners.split(args.tables / f"{name}.csv.gz", tables[name], by, args.owners, args.users, args.rows, args.seed)


def peer_rankings(args: argparse.Namespace, population: Population) -> Rankings:
    """The peer does not scale columns. Scaling them for it takes every owner's rows, which no market has."""
    raw = owners.numbers(population.features)
    parties = {"owner": population.owners, "user": population.users}
    rankings = {}
    for way, columns in ((PEER, raw.to_numpy()), (HELPED_PEER, owners.standardised(raw).to_numpy())):
        inputs = {f"{role}{at}": columns[rows] for role, each in parties.items() for at, rows in enumerate(each)}
        rankings[way] = peer.cached(args.cache, args.learnware, "rank", inputs)
    return rankings


def missed(played: Played, way: str, with_refused: bool = False) -> float:
    """The percentage of users. `with_refused` lets any owner's model be the best one, and the peer's pick."""
    misses = []
    for outcome, rankings in played:
        among = list(range(len(outcome.population.owners))) if with_refused else outcome.accepted
        for user, visit in enumerate(outcome.visits):
            pick = next(at for at in rankings[way][user] if at in among) if way in rankings else visit.picks[way]
            misses.append(visit.misses(pick, among))
    return 100 * statistics.fmean(misses)


def compare(title: str, played: Played, judged: bool) -> list[Comparison]:
    """A table has too few users to be held to a target alone."""

    def row(
        what: str, unit: str, ours: float, peer: str, theirs: float, higher: bool, target: float | None
    ) -> Comparison:
        return Comparison(f"{title}: {what}", unit, ours, peer, theirs, higher, target if judged else None)

    return first_picks(row, played) + anchors_and_reuse(row, played)


def first_picks(row: Callable[..., Comparison], played: Played) -> list[Comparison]:
    unit = f"% missed of {sum(len(outcome.visits) for outcome, _ in played)}"
    blind = played[0][0].population.rules_differ
    pairs = [(UNLABELLED, PEER, None if blind else 2), *((way, PEER, 2) for way in LABELLED.values())]
    rows = [
        row(way, unit, missed(played, way), rival, missed(played, rival), False, target)
        for way, rival, target in [*pairs, (UNLABELLED, HELPED_PEER, None)]
    ]
    accepted = sum(len(outcome.accepted) for outcome, _ in played)
    offered = sum(len(outcome.population.owners) for outcome, _ in played)
    if accepted < offered:
        way = LABELLED[LABELS]
        ours, theirs = (missed(played, each, with_refused=True) for each in (way, PEER))
        rows.append(row(f"{way}, refused models counted", unit, ours, PEER, theirs, False, 2))
    return [row("accepted", "models", accepted, "offered", offered, True, None), *rows]


def anchors_and_reuse(row: Callable[..., Comparison], played: Played) -> list[Comparison]:
    ours, theirs = (100 - missed(played, way) for way in (ANCHORS, EVERY_MODEL))
    tested = max(100 * visit.tested / len(outcome.accepted) for outcome, _ in played for visit in outcome.visits)
    rows = [
        row(f"anchors, {LABELS} labels", "% hit", ours, EVERY_MODEL, theirs, True, 0.9),
        row("most that anchors tested", "% of models", tested, EVERY_MODEL, 100, False, 6),
    ]
    trained = [visit.trained for outcome, _ in played for visit in outcome.visits]
    for rival in (OWN_FIT, OWN_LIGHTGBM):
        ratio = statistics.geometric_mean(each[REUSE] / each[rival] for each in trained)
        rows.append(row(f"reuse, {LABELS} labels", "relative loss", ratio, f"{rival} on those alone", 1, False, 1))
    return rows
