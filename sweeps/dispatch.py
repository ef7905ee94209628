"""The driver's loop: keep the workers fed with a bounded number of tasks, and pass what they return to the writer."""

import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from coversweep.storage.writer import Block, Writer
from coversweep.sweeps.graphs import Executor, Timed
from coversweep.sweeps.progress import Report
from coversweep.sweeps.strands import Strand
from coversweep.sweeps.timing import Timing
from coversweep.tasks.arrays import Ints
from coversweep.tasks.observers.vertices import SteppedObserver
from coversweep.tasks.samples import Batch, Outcomes
from coversweep.tasks.steps import Call, Round, Steps

_LONG_TRIAL = 1.0  # seconds, above which one trial is spread over the workers
_TICK = 0.25
_HOPELESS_TRIALS, _HOPELESS_STRANDS, _MOST_PROBES = 8, 8, 32


@dataclass(eq=False)
class _LongTrial:
    strand: Strand
    batch: Batch
    steps: Steps
    results: list[Any] = field(default_factory=list)
    awaited: int = 0
    share: float = 0.0  # of the trial that is done
    share_per_call: float = 0.0
    seconds: float = 0.0
    settled: int = 0


class _Whole(NamedTuple):
    strand: Strand
    batch: Batch


class _Piece(NamedTuple):
    trial: _LongTrial
    position: int


class Dispatcher:
    """`unproven` names the observers that have never yet given a result; one that only fails is given up."""

    def __init__(
        self, strands: list[Strand], executor: Executor, writer: Writer, timing: Timing, unproven: set[str]
    ) -> None:
        self.failures: dict[str, Counter[str]] = defaultdict(Counter)
        self._strands, self._executor, self._writer, self._timing = strands, executor, writer, timing
        # Every strand is timed once, the dearest first, before any is finished: that makes the time left reliable.
        self._untimed = deque(sorted(strands, key=lambda strand: -strand.trial_seconds))
        self._open = deque(self._untimed)
        self._pieces: deque[tuple[_Piece, Call]] = deque()
        self._long_trials: set[_LongTrial] = set()
        self.unproven = {label: {strand for strand in strands if strand.entry.label == label} for label in unproven}
        self._failed_trials: dict[str, Counter[Strand]] = defaultdict(Counter)
        self._in_flight, self._seconds_left = 0, float("inf")

    def run(self, report: Report) -> None:
        next_tick = 0.0
        while self._in_flight or self._pieces or any(strand.gaps for strand in self._open):
            if time.monotonic() >= next_tick:
                self._take_stock(report)
                next_tick = time.monotonic() + _TICK + 1e-5 * len(self._strands)
            while self._in_flight < 2 * self._executor.slots and (task := self._next_task()):
                self._executor.submit(*task)
                self._in_flight += 1
            for ticket, timed in self._executor.collect(_TICK):
                self._in_flight -= 1
                self._receive(ticket, timed)
        self._take_stock(report)

    def _take_stock(self, report: Report) -> None:
        total = sum(strand.total * strand.seconds_per_outcome for strand in self._strands)
        done = sum(strand.finished * strand.seconds_per_outcome for strand in self._strands)
        for trial in self._long_trials:
            done += (min(trial.share, 0.99) * len(trial.batch.sizes) - trial.settled) * trial.strand.seconds_per_outcome
        self._seconds_left = total - done
        self._executor.expect(self._seconds_left)
        outcomes = sum(strand.finished for strand in self._strands), sum(strand.total for strand in self._strands)
        report(done / total if total else 1.0, self._seconds_left / max(1, self._executor.slots), *outcomes)

    def _next_task(self) -> tuple[_Whole | _Piece, Call] | None:
        while not self._pieces:
            while self._open and not self._open[0].gaps:
                self._open.popleft()
            if not self._open:
                return None
            first = bool(self._untimed)
            strand = self._untimed.popleft() if first else self._open[0]
            if not strand.gaps:
                continue
            observer = strand.entry.observer
            full = max(self._executor.task_seconds, observer.least_task_seconds)
            # Tasks shrink towards the end, so that the workers finish together.
            seconds = full / 4 if first else min(full, max(full / 8, self._seconds_left / (4 * self._executor.slots)))
            if not (isinstance(observer, SteppedObserver) and strand.trial_seconds > _LONG_TRIAL):
                probing = strand.entry.label in self.unproven and strand.probes < _MOST_PROBES
                batch = strand.probe() if probing else strand.take(seconds)
                return _Whole(strand, batch), Call(observer.observe, batch)
            batch = strand.take(0)
            self._long_trials.add(trial := _LongTrial(strand, batch, observer.steps(batch)))
            self._advance(trial, None)
        return self._pieces.popleft()

    def _receive(self, ticket: _Whole | _Piece, timed: Timed) -> None:
        if isinstance(ticket, _Whole):
            self._timing.add(ticket.strand.entry.label, timed)
            ticket.strand.learn(ticket.batch, timed.seconds)
            self._store(ticket.strand, ticket.batch, ticket.batch.sizes, timed.value)
            return
        trial = ticket.trial
        self._timing.add(trial.strand.entry.label, timed)
        trial.results[ticket.position] = timed.value
        trial.awaited -= 1
        trial.share += trial.share_per_call
        trial.seconds += timed.seconds
        if trial.share > 0.05 and not trial.strand.timed_trials:  # better than the rough guess
            trial.strand.seconds_per_outcome = trial.seconds / trial.share / len(trial.batch.sizes)
        if not trial.awaited:
            self._advance(trial, trial.results)

    def _advance(self, trial: _LongTrial, results: list[Any] | None) -> None:
        while not trial.awaited:
            try:
                step = trial.steps.send(results)
            except StopIteration:
                trial.strand.learn(trial.batch, trial.seconds)
                self._long_trials.remove(trial)
                return
            if isinstance(step, Round):
                trial.results, trial.awaited, results = [None] * len(step.calls), len(step.calls), []
                trial.share_per_call = step.share / max(1, len(step.calls))
                # Ahead of newer trials, so that workers seldom hold more than one in memory.
                self._pieces.extendleft(reversed([(_Piece(trial, at), call) for at, call in enumerate(step.calls)]))
            else:
                trial.settled, results = trial.settled + len(step.sizes), None
                self._store(trial.strand, trial.batch, step.sizes, step.outcomes)

    def _store(self, strand: Strand, batch: Batch, sizes: Ints, outcomes: Outcomes) -> None:
        label = strand.entry.label
        self._writer.add(Block(label, batch.d, sizes, batch.trials.start, outcomes))
        strand.finished += outcomes.values["status"].size
        if outcomes.reasons:
            self.failures[label].update(outcomes.reasons)
            self._failed_trials[label][strand] += len(batch.trials)
        if label in self.unproven:
            fitted = next(outcomes.values[name] for name in ("auc", "count", "fsep") if name in outcomes.values)
            self._give_up_if_hopeless(label, bool(np.any(fitted >= 0)))

    def _give_up_if_hopeless(self, label: str, has_fitted: bool) -> None:
        strands, failed = self.unproven[label], self._failed_trials[label]
        if has_fitted:
            del self.unproven[label]
        elif failed.total() >= _HOPELESS_TRIALS and len(failed) >= min(len(strands), _HOPELESS_STRANDS):
            for strand in strands:
                strand.abandon()
