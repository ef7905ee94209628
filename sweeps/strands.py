"""Cutting what is lacking into tasks of about equal cost, by what earlier tasks took."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coversweep.storage.inventory import Gap
from coversweep.sweeps.observers import Entry
from coversweep.sweeps.plan import Lack, trial_seconds
from coversweep.sweeps.spec import Sweep
from coversweep.tasks.arrays import Ints
from coversweep.tasks.samples import Batch
from coversweep.tasks.streams import tile_size

_MOST_OUTCOMES = 2**22  # per task
_LONGEST_TRIAL = 0.2  # seconds; beyond this, sizes that share no work go to separate tasks
_GROWTH = 16  # a task has at most this many times the trials of the largest that has been timed


@dataclass(eq=False)
class Strand:
    """One observer's lacking trials at one d, whose cost per outcome is about the same throughout."""

    sweep: Sweep
    entry: Entry
    d: int
    gaps: deque[Gap]
    seconds_per_outcome: float
    unassigned: int  # outcomes
    finished: int = 0
    timed_trials: int = 0
    probes: int = 0

    def __post_init__(self) -> None:
        self.total = self.unassigned

    @property
    def trial_seconds(self) -> float:
        return self.seconds_per_outcome * len(self.gaps[0].sizes)

    def take(self, seconds: float) -> Batch:
        """The next trials, worth about `seconds`."""
        count = min(seconds / self.trial_seconds, _MOST_OUTCOMES / len(self.gaps[0].sizes))
        if self.timed_trials:
            count = min(count, _GROWTH * self.timed_trials)
        elif self.entry.observer.may_fail:
            count = 1  # nothing is known yet of what a trial costs
        sizes, trials = self.gaps.popleft()
        stop = trials.start + max(self.entry.observer.side_by_side, int(count))
        # Whole tiles of random numbers and whole vectors of nets waste nothing.
        stop = next(stop - stop % unit for unit in (tile_size(self.d), 8, 1) if stop - stop % unit > trials.start)
        if 4 * (trials.stop - stop) < stop - trials.start:
            stop = trials.stop
        else:
            self.gaps.appendleft(Gap(sizes, range(stop, trials.stop)))
        return self._assign(sizes, range(trials.start, stop))

    def probe(self) -> Batch:
        """One trial at its least, middle and greatest size: enough to try an estimator that may hang every time."""
        self.probes += 1
        sizes, trials = self.gaps.popleft()
        tried = np.unique(sizes[[0, len(sizes) // 2, -1]])
        if len(trials) > 1:
            self.gaps.appendleft(Gap(sizes, trials[1:]))
        if len(tried) < len(sizes):
            self.gaps.append(Gap(np.setdiff1d(sizes, tried), trials[:1]))
        return self._assign(tried, trials[:1])

    def _assign(self, sizes: Ints, trials: range) -> Batch:
        self.unassigned -= len(sizes) * len(trials)
        return Batch(self.sweep.source, self.sweep.labels, self.sweep.seed, self.d, sizes, trials)

    def learn(self, batch: Batch, seconds: float) -> None:
        self.seconds_per_outcome = max(seconds, 1e-6) / (len(batch.sizes) * len(batch.trials))
        self.timed_trials = max(self.timed_trials, len(batch.trials))

    def abandon(self) -> None:
        self.gaps.clear()
        self.total, self.unassigned = self.total - self.unassigned, 0


def strands_of(sweep: Sweep, lack: Lack) -> Iterator[Strand]:
    entry, d, gaps = lack
    for sizes in _size_groups(sweep, lack, np.unique(np.concatenate([gap.sizes for gap in gaps]))):
        own = (Gap(gap.sizes[(gap.sizes >= sizes[0]) & (gap.sizes <= sizes[-1])], gap.trials) for gap in gaps)
        kept = deque(gap for gap in own if len(gap.sizes))
        outcomes = sum(len(gap.sizes) * len(gap.trials) for gap in kept)
        yield Strand(sweep, entry, d, kept, trial_seconds(sweep, entry, d, sizes) / len(sizes), outcomes)


def _size_groups(sweep: Sweep, lack: Lack, sizes: Ints) -> Iterator[Ints]:
    observer = lack.entry.observer
    too_long = trial_seconds(sweep, lack.entry, lack.d, sizes) > _LONGEST_TRIAL
    if too_long and len(sizes) > 1 and not observer.shares_work_along_sizes:
        for half in np.array_split(sizes, 2):
            yield from _size_groups(sweep, lack, half)
    else:
        yield sizes
