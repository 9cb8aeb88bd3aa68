"""Release builds of what the benchmarks run."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def release(*cargo_args: str) -> Path:
    """Builds one program, such as `release("--bin", "graven")`, and returns its path."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", *cargo_args]
    built = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    programs = [path for line in built.stdout.splitlines() if (path := json.loads(line).get("executable"))]
    return Path(programs[-1])
