"""graven and its peers behind one interface. Each versions the folder `data` under a root of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from pathlib import Path


class Tool(ABC):
    name: str
    stores: tuple[str, ...]
    """The folders, under the root, that hold the history."""

    def __init__(self, root: Path) -> None:
        self.root, self.data = root, root / "work" / "data"
        self.data.mkdir(parents=True)
        (root / "user").mkdir()
        self.seconds = 0.0
        """The time of all commands so far."""
        # Nothing else is inherited, so that no setting or server of the user's takes part.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {"PATH": path, "HOME": str(root / "user")}
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Makes an empty repository."""

    @abstractmethod
    def commit(self) -> str:
        """Makes `data` the next version, and returns its id."""

    @abstractmethod
    def checkout(self, version: str) -> None:
        """Writes the version to `data`, which does not exist."""

    def pack(self) -> None:  # noqa: B027
        """The upkeep that a tool needs before its bytes are counted. Only git has any."""

    def stored(self) -> int:
        files = (path for store in self.stores for path in (self.root / store).rglob("*"))
        return sum(path.stat().st_size for path in files if path.is_file())

    def run(self, *command: str) -> str:
        if not shutil.which(command[0], path=self.env["PATH"]):
            raise SystemExit(f"{command[0]} is not installed, and measuring {self.name} needs it")
        began = time.perf_counter()
        done = subprocess.run(command, cwd=self.data.parent, env=self.env, capture_output=True, text=True)
        self.seconds += time.perf_counter() - began
        if done.returncode:
            raise SystemExit(f"`{' '.join(command)}` ended with status {done.returncode}:\n{done.stderr}")
        return done.stdout


class Graven(Tool):
    name, stores = "graven", ("home",)

    def __init__(self, root: Path, *launcher: str) -> None:
        self.command = [*launcher, "--home", str(root / "home"), "--json", "data"]
        super().__init__(root)

    def start(self) -> None:
        """The first commit makes the home, and is charged for it."""

    def commit(self) -> str:
        return str(json.loads(self.run(*self.command, "commit", "bench", "data"))["commit"])

    def checkout(self, version: str) -> None:
        self.run(*self.command, "checkout", f"bench@{version}", "data")


class Git(Tool):
    name = "git"
    stores: tuple[str, ...] = ("work/.git",)

    def start(self) -> None:
        # Above the threshold git makes no deltas. Packing in the background would disturb the next tool's time.
        (self.root / "user" / ".gitconfig").write_text(
            "[user]\nname = bench\nemail = bench@localhost\n[core]\nbigFileThreshold = 2g\n"
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n[checkout]\nworkers = 0\n"
        )
        self.run("git", "init", "-q")

    def commit(self) -> str:
        self.run("git", "add", "-A")
        self.run("git", "commit", "-q", "-m", "next")
        return self.run("git", "rev-parse", "HEAD").strip()

    def checkout(self, version: str) -> None:
        self.run("git", "checkout", "-q", version, "--", ".")

    def pack(self) -> None:
        self.run("git", "gc", "-q", "--prune=now")


class Dvc(Git):
    """With the default cache: reflinks, or else copies. Hard and symbolic links would leave the files read-only."""

    name, stores = "DVC", ("work/.git", "work/.dvc")

    def start(self) -> None:
        super().start()
        user = self.root / "user"
        (user / "config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
        self.env |= {"DVC_NO_ANALYTICS": "1", "DVC_GLOBAL_CONFIG_DIR": str(user), "DVC_SITE_CACHE_DIR": str(user)}
        self.run("dvc", "init", "-q")

    def commit(self) -> str:
        self.run("dvc", "add", "-q", "data")
        return super().commit()

    def checkout(self, version: str) -> None:
        super().checkout(version)
        self.run("dvc", "checkout", "-q")


class Oxen(Tool):
    """Through its Python API, as its package has no command. Only the calls are timed, not Python's start."""

    name, stores = "Oxen", ("work/.oxen",)

    def start(self) -> None:
        self.env["OXEN_CONFIG_DIR"] = str(self.root / "user")
        self.call("init")

    def commit(self) -> str:
        return self.call("commit")

    def checkout(self, version: str) -> None:
        self.call("checkout", version)

    def call(self, *arguments: str) -> str:
        before = self.seconds
        output = self.run(sys.executable, str(Path(__file__).with_name("oxen_call.py")), *arguments)
        answer = json.loads(output.splitlines()[-1])
        self.seconds = before + answer["seconds"]
        return str(answer["commit"])


class Restic(Tool):
    name, stores = "restic", ("repository",)

    def start(self) -> None:
        self.env |= {"RESTIC_REPOSITORY": str(self.root / "repository"), "RESTIC_PASSWORD": "bench"}
        self.run("restic", "init")

    def commit(self) -> str:
        return str(json.loads(self.run("restic", "backup", "--json", "-q", "data").splitlines()[-1])["snapshot_id"])

    def checkout(self, version: str) -> None:
        self.run("restic", "restore", "-q", version, "--target", ".")


PEERS: dict[str, type[Tool]] = {"dvc": Dvc, "oxen": Oxen, "restic": Restic, "git": Git}
