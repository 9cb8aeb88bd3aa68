"""graven's market, driven through the command line as owners and users would."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from learnwares.owners import Population, Rows

ANSWERED_NO = 1


@dataclass(frozen=True)
class Market:
    program: Path
    folder: Path
    population: Population

    def run(self, *arguments: str | Path, may_refuse: bool = False) -> str:
        command = [self.program, "--home", self.folder / "home", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode and not (may_refuse and done.returncode == ANSWERED_NO):
            raise RuntimeError(f"{' '.join(map(str, command))} gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def write(self, name: str, rows: Rows, labelled: bool = True) -> Path:
        path = self.folder / f"{name}.csv"
        table = self.population.table.iloc[rows]
        (table if labelled else table.drop(columns=self.population.target)).to_csv(path, index=False)
        return path

    def labelled(self, table: Path) -> list[str | Path]:
        return ["--data", table, "--target", self.population.target]

    def fit(self, table: Path, trials: int) -> str:
        task = ["--target", self.population.target, "--task", self.population.task]
        return str(json.loads(self.run("fit", table, *task, "--trials", str(trials), "--json"))["model"])

    def predict(self, model: str, table: Path) -> pd.DataFrame:
        output = self.folder / "predictions.csv"
        self.run("predict", model, table, "--output", output)
        predicted = pd.read_csv(output)
        output.unlink()
        return predicted

    def publish(self, model: str, table: Path) -> Any:
        """Holds `error` if the market refused the model. All listings read alike, so words tell a search nothing."""
        words = ["--tags", "benchmark", "--description", f"Predicts {self.population.target}"]
        command = ["market", "publish", model, *self.labelled(table), *words, "--json"]
        return json.loads(self.run(*command, may_refuse=True))

    def search(self, *arguments: str | Path) -> Any:
        return json.loads(self.run("market", "search", *arguments, "--json", may_refuse=True))

    def reuse(self, found: Any, table: Path) -> str:
        parts = [f"{part['learnware']}={part['weight']}" for part in found["mixture"]]
        command = ["market", "reuse", *(parts or [found["results"][0]["learnware"]]), *self.labelled(table), "--json"]
        return str(json.loads(self.run(*command))["model"])

    def fetch(self, learnware: str) -> str:
        return str(json.loads(self.run("market", "reuse", learnware, "--json"))["model"])
