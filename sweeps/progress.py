"""A progress bar on stderr, in a terminal or a notebook; elsewhere, a line now and then."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from coversweep.sweeps.plan import duration
from coversweep.tasks.notes import note

Report = Callable[[float, float, int, int], None]  # the share that is done, seconds left, outcomes done and in all
_QUIET_SECONDS = 0.5  # a shorter run needs no bar


@contextlib.contextmanager
def progress(shown: bool) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    live = console.is_terminal and not console.is_jupyter  # there rich's bar would need ipywidgets
    bar = Progress(
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        console=console,
        auto_refresh=False,
        redirect_stdout=False,
    )
    task, began = bar.add_task("", total=1.0), time.monotonic()
    next_line, latest = 2.0, ""

    def report(share: float, seconds_left: float, done: int, total: int) -> None:
        nonlocal next_line, latest
        elapsed = time.monotonic() - began
        left = f"about {duration(seconds_left)} left" if 0 < share < 1 else duration(elapsed)
        latest = f"{done:,} of {total:,} outcomes, {left}"
        if shown and live and elapsed > _QUIET_SECONDS:
            bar.start()
            bar.update(task, completed=share, description=latest, refresh=True)
        elif shown and console.is_jupyter:
            print(f"{share:4.0%}  {latest:<70}", end="\r", file=sys.stderr, flush=True)
        elif shown and not live and elapsed > next_line:
            note(f"{share:4.0%}  {latest}")
            next_line = elapsed + min(max(5.0, elapsed / 2), 600)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
        elif shown and latest:
            note(latest.ljust(76 * console.is_jupyter))
