"""The `steinfit` command."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A Rust program does this as it starts. An output file could otherwise take a closed stream's place.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    sys.exit(_native.command(["steinfit", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
