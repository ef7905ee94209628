"""Short notes for the user. They go to stderr, so that stdout holds only results."""

import re
import sys


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Without the control characters by which a name in a file could command a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
