"""The command line. A command imports what it needs only when it runs, so that help and errors come at once."""

from coversweep.cli import clusters, figures, querying, sweeping, tables
from coversweep.cli.app import main

__all__ = ["clusters", "figures", "main", "querying", "sweeping", "tables"]
