"""The incident finder. It takes evidence as it comes, and finds the same in chunks of any size.

Each track has episodes of its own, so one fault cannot hide another. An episode with new evidence
raises an incident, or joins one that began with it. An episode that only repeats what its track
showed lately is added to that earlier incident.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from commonspace.detection.incidents.episodes import Description, Episode, Incident
from commonspace.detection.incidents.evidence import MACHINE, Cause, Evidence, Level

REACH = 50_000
"""An incident starts at most this many rows before its first evidence."""

_JOINED = 64  # rows. A shorter pause ends no episode, and tracks that alert this close go together.
_JOINED_IF_GROSS = 16  # rows. Later than this, a gross reading is a fault of its own.
_REMEMBERED = 2000  # rows, for which an episode can be a repeat


class Run(NamedTuple):
    """Consecutive rows of one track with the same kind of evidence. Rows are as in `Episode`."""

    first: int
    last: int
    track: int
    level: int
    cause: int
    length: int
    start: int  # of the fault, by the first row's evidence
    first_faulty: int  # the row that the first row's evidence shows to be faulty
    last_faulty: int  # and the last row's


def _runs(evidence: Evidence, offset: int) -> Iterator[Run]:
    """In the order of their first rows and, within a row, with the strongest sensor first."""
    cells = tracks, rows = np.nonzero(evidence.levels)
    tracks = np.where(tracks == len(evidence.levels) - 1, MACHINE, tracks)
    kinds = [tracks, evidence.levels[cells], evidence.causes[cells], evidence.lengths[cells]]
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

    def __init__(self, n_sensors: int) -> None:
        self.n_rows, self._n_sensors = 0, n_sensors
        self._incidents: list[Incident] = []
        self._latest: dict[int, tuple[Episode, Incident]] = {}  # by track
        self._off: dict[int, tuple[int, int]] = {}  # each track's latest stretch of any evidence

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
        found = [one.description(self.n_rows - 1, self._n_sensors) for one in self._incidents]
        return sorted(found, key=lambda description: description.start)

    def positions(self) -> set[int]:
        """The rows so far that a description names, or may come to name."""
        found = {incident.raised for incident in self._incidents}
        for incident in self._incidents:
            found |= {row for episode in incident.episodes for row in (episode.start, episode.end)}
        return found

    def _take(self, run: Run) -> Episode | None:
        """The episode that the run is part of, if any."""
        off_since, last_off = self._off.get(run.track, (run.start, run.first))
        if run.first > last_off + _JOINED:
            off_since = run.start
        self._off[run.track] = off_since, run.last

        episode = self._continued(run)
        if episode is None:
            if run.level < Level.STRONG:
                return None
            episode = self._begin(run, off_since)
        elif episode.is_silent and run.cause != episode.cause:
            return None  # The jump with which a sensor comes back is no further fault.
        elif self._is_further_fault(episode, run):
            episode = self._begin(run._replace(level=Level.SUDDEN), run.start)
        elif (
            run.level >= Level.NEW
            and episode.last_alert is None
            and run.first - episode.began <= _JOINED
        ):
            # What began like a repeat has turned out to be new.
            self._latest[run.track][1].episodes.remove(episode)
            self._alert(episode, run, off_since)
        if run.cause == Cause.FROZEN and not episode.is_silent:
            episode.cause, episode.start = Cause.FROZEN, run.start
        if run.level == Level.SUDDEN:
            episode.last_alert = run.last
        episode.is_gross |= run.cause == Cause.GROSS
        episode.prolong(run.last, run.last_faulty, run.length)
        return episode

    def _continued(self, run: Run) -> Episode | None:
        """The track's latest episode, if the run's evidence reaches back to it."""
        if run.track not in self._latest:
            return None
        episode = self._latest[run.track][0]
        if min(run.start, run.first_faulty) > episode.end + _JOINED + run.length // 8:
            return None
        if run.cause == Cause.MODEL or run.cause == episode.cause:
            return episode
        if episode.is_silent or run.cause == Cause.DEAD:
            return None
        # Windows notice a flat line before it has lasted long enough to be called frozen.
        is_older = run.cause == Cause.FROZEN and episode.start < run.start - _JOINED
        return None if is_older else episode

    def _is_further_fault(self, episode: Episode, run: Run) -> bool:
        """Whether something new happens during an episode, that is worth an incident of its own."""
        if run.level == Level.SUDDEN and run.cause == Cause.GROSS and not episode.is_gross:
            incident = self._latest[run.track][1]
            is_bystander = incident.episodes[0].track != run.track
            if is_bystander and run.first - incident.raised > _JOINED_IF_GROSS:
                return True
        last_alert = episode.began if episode.last_alert is None else episode.last_alert
        return run.level == Level.SUDDEN and run.first - last_alert > _JOINED

    def _begin(self, run: Run, off_since: int) -> Episode:
        episode = Episode(run.track, run.start, run.first, Cause(run.cause))
        if run.track in self._latest:
            previous, incident = self._latest[run.track]
            if episode.is_silent:
                previous.last_faulty = min(previous.last_faulty, run.start - 1)
            else:
                episode.start = min(max(run.start, previous.end + 1), run.first)
            previous.current_until = -1
            if run.level < Level.NEW and self._is_repeat(episode, previous, incident):
                incident.episodes.append(episode)
                self._latest[run.track] = episode, incident
                return episode
        self._alert(episode, run, off_since)
        return episode

    def _is_repeat(self, episode: Episode, previous: Episode, incident: Incident) -> bool:
        if previous.is_silent or episode.is_silent:
            return previous.cause == episode.cause and episode.start - previous.end <= _REMEMBERED
        earlier = [other for other in incident.episodes if other.track == episode.track]
        if episode.cause == Cause.GROSS and not any(other.is_gross for other in earlier):
            return False
        # A sensor that was away for long, as a drifting one is, is remembered for as long.
        return episode.start - previous.end <= max(_REMEMBERED, previous.end - incident.start)

    def _alert(self, episode: Episode, run: Run, off_since: int) -> None:
        """Raise an incident, unless the episode goes with one that another track has raised."""
        episode.last_alert = run.first
        others = (pair for track, pair in self._latest.items() if track != run.track)
        fitting = [
            incident
            for other, incident in others
            if (other.cause == Cause.DEAD) == (episode.cause == Cause.DEAD)
            and self._goes_with(other, incident, run, off_since)
        ]
        if fitting:
            incident = max(fitting, key=lambda incident: incident.raised)
            incident.episodes.append(episode)
            incident.last_joined = run.first
        else:
            self._incidents.append(incident := Incident(run.first, run.first, [episode]))
        self._latest[run.track] = episode, incident

    def _goes_with(self, other: Episode, incident: Incident, run: Run, off_since: int) -> bool:
        if run.cause == Cause.GROSS:
            return run.first - incident.raised <= _JOINED_IF_GROSS
        if run.first - incident.raised <= _JOINED:
            return True
        if run.level == Level.SUDDEN:
            return False
        if run.first - incident.last_joined <= _JOINED:
            return True
        if abs(off_since - incident.episodes[0].start) <= _JOINED:
            return True
        # What the whole machine shows and what one sensor shows are two views of one fault.
        is_going_on = other.last_off >= run.first - _JOINED
        return is_going_on and MACHINE in (run.track, incident.episodes[-1].track)
