"""Short notes for the user. They go to stderr, so that stdout holds only results."""

import sys


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
