"""The incident finder. It takes evidence as it comes, and finds the same in chunks of any size.

Each track has episodes of its own, so one fault cannot hide another. An episode with new evidence
raises an incident, or joins one that began with it. An episode that only repeats what its track
showed lately is added to that earlier incident.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from commonspace.detection.incidents.episodes import Description, Episode, Incident
from commonspace.detection.incidents.evidence import (
    ABSURD_STRENGTH,
    MACHINE,
    Cause,
    Evidence,
    Level,
)

REACH = 50_000
"""An incident starts at most this many rows before its first evidence."""

_JOINED = 64  # rows. A shorter pause ends no episode, and tracks that alert this close go together.
_AT_ONCE = 16  # rows. Sudden evidence that comes later than this is a fault of its own.
_LASTING = 256  # rows, from which on an episode is no longer brief
_REMEMBERED = 5000  # rows, for which an episode can be a repeat
# A track that has raised so many incidents that stayed under this strength has a habit.
# Its further weak episodes are repeats, for as long as they come within so many rows.
_HABIT, _CLEAR, _HABIT_REMEMBERED = 2, 2.0, 25_000


class Run(NamedTuple):
    """Consecutive rows of one track with the same kind of evidence. Rows are as in `Episode`."""

    first: int
    last: int
    track: int
    level: int
    cause: int
    length: int
    is_clear: bool
    is_absurd: bool
    start: int  # of the fault, by the first row's evidence
    first_faulty: int  # the row that the first row's evidence shows to be faulty
    last_faulty: int  # and the last row's

    def carries_on(self, other: "Run") -> bool:
        """Whether this is the rest of the other run, which the end of a chunk has cut."""
        same = "track", "level", "cause", "length", "is_clear", "is_absurd"
        is_alike = all(getattr(self, name) == getattr(other, name) for name in same)
        return is_alike and self.first == other.last + 1


def _runs(evidence: Evidence, offset: int) -> Iterator[Run]:
    """In the order of their first rows and, within a row, with the strongest sensor first."""
    cells = tracks, rows = np.nonzero(evidence.levels)
    tracks = np.where(tracks == len(evidence.levels) - 1, MACHINE, tracks)
    kinds = [tracks, evidence.levels[cells], evidence.causes[cells], evidence.lengths[cells]]
    kinds += [evidence.strengths[cells] >= least for least in (_CLEAR, ABSURD_STRENGTH)]
    is_first = np.diff(rows, prepend=-2) != 1
    for kind in kinds:
        is_first[1:] |= kind[1:] != kind[:-1]
    firsts = np.flatnonzero(is_first)
    lasts = np.append(firsts[1:], len(rows)) - 1
    strengths = evidence.strengths[cells][firsts]
    order = np.lexsort((-strengths, tracks[firsts] == MACHINE, rows[firsts]))
    firsts, lasts, rows = firsts[order], lasts[order], rows + offset
    starts = rows - np.minimum(evidence.since_start[cells], REACH)
    faulty = rows - evidence.since_end[cells]
    fields = [rows[firsts], rows[lasts], *(kind[firsts] for kind in kinds)]
    fields += [starts[firsts], faulty[firsts], faulty[lasts]]
    return map(Run, *(values.tolist() for values in fields))


class Finder:
    """Every decision rests on a run's first row, so it does not matter where a chunk cuts a run."""

    def __init__(self, silences: Mapping[Cause, np.ndarray]) -> None:
        """`silences` has the rows after which each sensor counts as frozen, and as dead."""
        self.n_rows, self._silences = 0, silences
        self._n_weak: Counter[int] = Counter()  # each track's alerts that never became clear
        self._incidents: list[Incident] = []
        self._latest: dict[int, tuple[Episode, Incident]] = {}  # by track
        # By track: its latest run, that run's episode, and since when it has had any evidence.
        self._runs: dict[int, tuple[Run, Episode | None, int]] = {}

    def add(self, evidence: Evidence) -> None:
        taken: dict[Episode, list[np.ndarray]] = defaultdict(list)
        if evidence.levels.any():
            for run in _runs(evidence, self.n_rows):
                if episode := self._take(run):
                    taken[episode].append(np.arange(run.first, run.last + 1) - self.n_rows)
        for episode, rows in taken.items():
            episode.describe(evidence, np.concatenate(rows), self.n_rows)
        self.n_rows += len(evidence.suspects)

    def descriptions(self) -> list[Description]:
        """The incidents so far, in the order of their starts."""
        found = [one.description(self.n_rows - 1, self._silences) for one in self._incidents]
        return sorted(found, key=lambda description: description.start)

    def positions(self) -> set[int]:
        """The rows so far that a description names, or may come to name."""
        found = {incident.raised for incident in self._incidents}
        for incident in self._incidents:
            found |= {row for episode in incident.episodes for row in (episode.start, episode.end)}
        return found

    def _take(self, run: Run) -> Episode | None:
        """Add the run to the episode that it is part of, if any, and return that."""
        before, episode, off_since = self._runs.get(run.track, (None, None, run.start))
        if before is None or not run.carries_on(before):
            if before and run.first > before.last + _JOINED:
                off_since = run.start
            episode = self._episode_for(run, off_since)
        self._runs[run.track] = run, episode, off_since
        if episode:
            episode.prolong(run.last, run.last_faulty, run.length)
            if run.level == Level.LEAP:
                episode.last_leap = run.last
        return episode

    def _episode_for(self, run: Run, off_since: int) -> Episode | None:
        """`off_since` is the row since which the track has had some evidence, however weak."""
        episode = self._continued(run)
        if episode is None:
            if run.level < Level.STRONG:
                return None
            episode = self._begin(run, off_since)
        elif episode.is_silent and run.cause != episode.cause:
            return None  # The jump with which a sensor comes back is no further fault.
        elif self._is_further_fault(episode, run):
            episode = self._begin(run, run.start)
        elif episode.is_repeat and self._turns_out_new(episode, run):
            self._latest[run.track][1].episodes.remove(episode)
            self._alert(episode, run, off_since)
        if run.cause == Cause.FROZEN and not episode.is_silent:
            episode.cause, episode.start = Cause.FROZEN, run.start
        if run.is_clear and episode.is_weak_alert:
            episode.is_weak_alert = False
            self._n_weak[run.track] -= 1
        episode.is_absurd |= run.is_absurd and run.cause == Cause.GROSS
        episode.is_gross |= run.cause == Cause.GROSS
        return episode

    def _continued(self, run: Run) -> Episode | None:
        """The track's latest episode, if the run's evidence reaches back to it."""
        if run.track not in self._latest:
            return None
        episode = self._latest[run.track][0]
        reaches_back = min(run.start, run.first_faulty) <= episode.end + _JOINED + run.length // 8
        # A long window cannot tell a further fault from the one that it has been showing.
        is_unbroken = (
            run.length > _AT_ONCE
            and run.level >= Level.STRONG
            and run.first == episode.last_off + 1
        )
        if not reaches_back and not is_unbroken:
            return None
        if run.cause < Cause.GROSS or run.cause == episode.cause:
            return episode
        if episode.is_silent or run.cause == Cause.DEAD:
            return None
        # Windows notice a flat line before it has lasted long enough to be called frozen.
        is_older = run.cause == Cause.FROZEN and episode.start < run.start - _JOINED
        return None if is_older else episode

    def _is_further_fault(self, episode: Episode, run: Run) -> bool:
        """Whether something new happens during an episode, that is worth an incident of its own."""
        if run.level < Level.LEAP:
            return False
        incident = self._latest[run.track][1]
        is_bystander = incident.episodes[0].track != run.track and episode.last_leap < 0
        if is_bystander and run.first - incident.raised > _AT_ONCE:
            return True
        return run.first - max(episode.began, episode.last_leap) > _JOINED

    def _is_new(self, run: Run) -> bool:
        is_habit = self._n_weak[run.track] >= _HABIT and not run.is_clear
        if run.cause == Cause.STAY:  # It came about slowly, whatever the windows make of it now.
            return run.level >= Level.SUDDEN
        return run.level == Level.LEAP or (run.level >= Level.NEW and not is_habit)

    def _turns_out_new(self, repeat: Episode, run: Run) -> bool:
        """A window that reaches back beyond the episode may only be showing the one before."""
        is_inside = run.first_faulty >= repeat.start
        return self._is_new(run) and (is_inside or run.level >= Level.SUDDEN)

    def _begin(self, run: Run, off_since: int) -> Episode:
        episode = Episode(run.track, run.start, run.first, Cause(run.cause))
        if run.track in self._latest:
            previous, incident = self._latest[run.track]
            if episode.is_silent:
                previous.last_faulty = min(previous.last_faulty, run.start - 1)
            else:
                episode.start = min(max(run.start, previous.end + 1), run.first)
            previous.current_until = -1
            is_repeat = not self._is_new(run) and self._is_repeat(episode, previous, incident)
            if is_repeat and not self._incident_to_join(episode, run, off_since):
                episode.is_repeat = True
                incident.episodes.append(episode)
                self._latest[run.track] = episode, incident
                return episode
        self._alert(episode, run, off_since)
        return episode

    def _is_repeat(self, episode: Episode, previous: Episode, incident: Incident) -> bool:
        if previous.is_silent or episode.is_silent:
            return previous.cause == episode.cause and episode.start - previous.end <= _REMEMBERED
        earlier = [other for other in incident.episodes if other.track == episode.track]
        was_lasting = any(other.end - other.start >= _LASTING for other in earlier)
        # After brief episodes, only their like is a repeat.
        if episode.cause >= Cause.STAY:
            is_alike = episode.cause == Cause.GROSS and any(other.is_gross for other in earlier)
        else:
            is_alike = not previous.is_absurd
        if not was_lasting and not is_alike:
            return False
        # A sensor that was away for long, as a drifting one is, is remembered for as long.
        remembered = _HABIT_REMEMBERED if self._n_weak[episode.track] >= _HABIT else _REMEMBERED
        return episode.start - previous.end <= max(remembered, previous.end - incident.start)

    def _alert(self, episode: Episode, run: Run, off_since: int) -> None:
        """Raise an incident, unless the episode goes with one that another track has raised."""
        episode.is_repeat = False
        if incident := self._incident_to_join(episode, run, off_since):
            incident.episodes.append(episode)
            incident.last_joined = run.first
        else:
            self._incidents.append(incident := Incident(run.first, run.first, [episode]))
            episode.is_weak_alert = not episode.is_silent
            self._n_weak[run.track] += episode.is_weak_alert
        self._latest[run.track] = episode, incident

    def _incident_to_join(self, episode: Episode, run: Run, off_since: int) -> Incident | None:
        fitting = [
            incident
            for track, (other, incident) in self._latest.items()
            if track != run.track
            and (other.cause == Cause.DEAD) == (episode.cause == Cause.DEAD)
            and self._goes_with(other, incident, run, off_since)
        ]
        return max(fitting, key=lambda incident: incident.raised, default=None)

    def _goes_with(self, other: Episode, incident: Incident, run: Run, off_since: int) -> bool:
        if run.level >= Level.SUDDEN:
            return run.first - incident.raised <= _AT_ONCE
        if run.first - incident.last_joined <= _JOINED:
            return True
        if abs(off_since - incident.episodes[0].start) <= _JOINED:
            return True
        # While a fault goes on, it also shows in the whole machine and in others' residuals.
        is_going_on = other.last_off >= run.first - _JOINED
        is_of_machine = MACHINE in (run.track, incident.episodes[-1].track)
        return is_going_on and (is_of_machine or run.cause == Cause.RESIDUAL)
