"""The `graven` command."""

import signal
import sys

from graven import _native


def main() -> None:
    # Python's own handler would wait for a bytecode that never comes.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["graven", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
