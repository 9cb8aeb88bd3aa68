import json
import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def test_the_wheel_runs_the_main_job_in_a_new_environment(tmp_path):
    build = [sys.executable, "-m", "maturin", "build", "--profile", "dev", "--strip", "--out", tmp_path]
    subprocess.run(build, cwd=PROJECT, check=True)
    (wheel,) = tmp_path.glob("graven-*-abi3-*.whl")
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.run(command, env=outside, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "venv", "new")
    run("new/bin/pip", "install", "-q", wheel)
    table = PROJECT / "examples" / "penguins.csv"
    assert json.loads(run("new/bin/graven", "fit", table, "--target", "species", "--trials", "1", "--json"))["passed"]
    code = "import graven, sys; print(graven.load_model('penguins').predict(sys.argv[1])[0], graven.__file__)"
    label, file = run("new/bin/python", "-c", code, table).split()
    assert label == "Adelie" and Path(file).is_relative_to(tmp_path) and Path(file).with_name("py.typed").exists()
