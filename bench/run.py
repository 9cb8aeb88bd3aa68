"""Times graven beside a peer and prints the ratio: `python bench/run.py BENCHMARK [OPTIONS]`.

A benchmark is a module in `suites/` with `options(parser)` and `run(args) -> list[Comparison]`.
The exit status is 1 if a target was missed.
"""

import argparse
import importlib
import pkgutil
import sys

import suites
from comparison import table


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    chooser = argparse.ArgumentParser(description=__doc__)
    chooser.add_argument("benchmark", choices=names)
    name = chooser.parse_args(sys.argv[1:2]).benchmark
    # Imported alone, so that one benchmark does not need the peers of the others.
    suite = importlib.import_module(f"suites.{name}")
    parser = argparse.ArgumentParser(prog=f"run.py {name}", description=suite.__doc__)
    suite.options(parser)
    comparisons = suite.run(parser.parse_args(sys.argv[2:]))
    print(table(comparisons))
    return int(any(row.missed for row in comparisons))


if __name__ == "__main__":
    sys.exit(main())
