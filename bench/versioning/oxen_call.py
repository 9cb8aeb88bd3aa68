"""One Oxen action on the current folder, in a process of its own like every other tool's. Prints its seconds."""

import json
import sys
import time

from oxen import Repo
from oxen.user import config_user

if __name__ == "__main__":
    began, commit = time.perf_counter(), None
    repo = Repo(".")
    match sys.argv[1:]:
        case ["init"]:
            config_user("bench", "bench@localhost")
            repo.init()
        case ["commit"]:
            repo.add("data")
            commit = repo.commit("next").id
        case ["checkout", version]:
            repo.restore("data", source=version)
        case other:
            raise SystemExit(f"unknown action: {other}")
    print("\n" + json.dumps({"seconds": time.perf_counter() - began, "commit": commit}))
