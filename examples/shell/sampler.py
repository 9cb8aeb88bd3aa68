"""A sampler of one's own: it draws each number near the best trial's, and each choice at random."""

import json
import random
import sys
from typing import Any

Params = dict[str, Any]


def draw(parameter: Params, best: Params) -> Any:
    if parameter["type"] == "choice":
        return random.choice(parameter["choices"])
    low, high = parameter["min"], parameter["max"]
    near = random.gauss(best.get(parameter["name"], random.uniform(low, high)), (high - low) / 10)
    value = min(max(near, low), high)
    step = parameter.get("step")
    return low + (value - low) // step * step if step else value


def main() -> None:
    study: Params = {}
    trials: dict[int, Params] = {}
    best: tuple[float, Params] = (float("inf"), {})
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "study":
            study = message
        elif message["type"] == "trial":
            trials[message["number"]] = message["params"]
        elif message["type"] == "result" and message["status"] == "completed":
            loss = message["values"][0] * (1 if study["objectives"][0]["direction"] == "minimize" else -1)
            best = min(best, (loss, trials[message["number"]]), key=lambda scored: scored[0])
        elif message["type"] == "ask":
            params = {parameter["name"]: draw(parameter, best[1]) for parameter in study["space"]}
            print(json.dumps({"params": params}), flush=True)


if __name__ == "__main__":
    main()
