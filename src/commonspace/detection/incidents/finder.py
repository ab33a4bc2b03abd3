"""Find incidents in a stream of evidence. The result does not depend on the size of the chunks.

Each track has separate episodes, so that one fault cannot hide another. An episode with new
evidence raises an incident, or joins one that began at about the same time. An episode that only
repeats what its track showed recently is added to that earlier incident, and raises no alert.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from commonspace.detection.incidents.episodes import Description, Episode, Incident
from commonspace.detection.incidents.evidence import (
    ABSURD_STRENGTH,
    MACHINE,
    STRIDES_PER_WINDOW,
    Cause,
    Evidence,
    Level,
)

REACH = 50_000
"""An incident starts at most this many rows before its first evidence."""

# A pause of up to this many rows does not end an episode. Tracks that alert within this many rows
# of each other share an incident.
_JOINED = 64
# Sudden evidence that comes more than this many rows after an alert is a separate fault.
_AT_ONCE = 16
_LASTING = 256  # rows. An episode this long counts as lasting, and a shorter one as brief.
_REMEMBERED = 5000  # rows after an episode, within which the next one can be a repeat
# A track is prone to weak alerts once it has raised _HABIT incidents whose strength stayed under
# _CLEAR. Its further weak episodes count as repeats if they come within _HABIT_REMEMBERED rows.
_HABIT, _CLEAR, _HABIT_REMEMBERED = 2, 2.0, 25_000


class Run(NamedTuple):
    """Consecutive rows of one track with the same kind of evidence. Rows are as in `Episode`."""

    first: int
    last: int
    track: int
    level: int
    cause: int
    length: int  # of the window that shows the fault
    is_clear: bool  # Its strength is at least _CLEAR.
    is_absurd: bool  # Its strength is at least ABSURD_STRENGTH.
    start: int  # of the fault, by the first row's evidence
    first_faulty: int  # the row that the first row's evidence shows to be faulty
    last_faulty: int  # the row that the last row's evidence shows to be faulty

    def carries_on(self, other: Run) -> bool:
        """Whether this run continues the other one, which was cut by the end of a chunk."""
        same = "track", "level", "cause", "length", "is_clear", "is_absurd"
        is_alike = all(getattr(self, name) == getattr(other, name) for name in same)
        return is_alike and self.first == other.last + 1


def _runs(evidence: Evidence, offset: int) -> Iterator[Run]:
    """Split the evidence of a chunk that starts at the row `offset` into runs.

    Runs are ordered by their first rows. Within a row, the strongest sensor comes first and the
    machine last.
    """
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
    return map(Run, *(values.tolist() for values in fields), strict=True)


class Finder:
    """Groups evidence into episodes and incidents, one chunk at a time.

    Every decision depends only on a run's first row, so it does not matter where a chunk ends.
    """

    def __init__(self, silences: Mapping[Cause, np.ndarray]) -> None:
        """`silences` gives the number of rows after which each sensor is frozen, or dead."""
        self.n_rows, self._silences = 0, silences
        self.n_weak: Counter[int] = Counter()  # each track's alerts that never became clear
        self.incidents: list[Incident] = []
        self.latest: dict[int, tuple[Episode, Incident]] = {}  # by track
        # By track: its latest run, that run's episode, and since when it has had any evidence.
        self.runs: dict[int, tuple[Run, Episode | None, int]] = {}

    def add(self, evidence: Evidence) -> None:
        """Add the evidence for the next chunk of rows."""
        taken: dict[Episode, list[np.ndarray]] = defaultdict(list)
        if evidence.levels.any():
            for run in _runs(evidence, self.n_rows):
                if episode := self._add_run(run):
                    taken[episode].append(np.arange(run.first, run.last + 1) - self.n_rows)
        for episode, rows in taken.items():
            episode.describe(evidence, np.concatenate(rows), self.n_rows)
        self.n_rows += len(evidence.suspects)

    def descriptions(self, incidents: list[Incident] | None = None) -> list[Description]:
        """Describe the given incidents, or all so far, in the order of their starts."""
        incidents = self.incidents if incidents is None else incidents
        found = [incident.description(self.n_rows - 1, self._silences) for incident in incidents]
        return sorted(found, key=lambda description: description.start)

    def without_old(self, n_kept: int, is_needed: Callable[[Incident], bool]) -> Finder:
        """Return a bounded copy, with the latest incidents and any that a track can still add to.

        An incident with very many repeats keeps its first and its latest episodes.
        """
        current = {incident for _, incident in self.latest.values()} | set(self.incidents[-n_kept:])
        in_use, kept = {episode for episode, _ in self.latest.values()}, {}
        for incident in self.incidents:
            if incident in current or is_needed(incident):
                middle = set(incident.episodes[n_kept:-n_kept]) - in_use
                episodes = [episode for episode in incident.episodes if episode not in middle]
                kept[incident] = replace(incident, episodes=episodes)
        finder = copy(self)
        finder.incidents = list(kept.values())
        finder.latest = {track: (last, kept[of]) for track, (last, of) in self.latest.items()}
        return finder

    def positions(self) -> set[int]:
        """Return the rows so far that a description refers to, now or possibly later."""
        found = {incident.raised for incident in self.incidents}
        for incident in self.incidents:
            found |= {row for episode in incident.episodes for row in (episode.start, episode.end)}
        return found

    def _add_run(self, run: Run) -> Episode | None:
        """Add the run to the episode that it belongs to, and return that episode or None."""
        before, episode, off_since = self.runs.get(run.track, (None, None, run.start))
        if before is None or not run.carries_on(before):
            if before and run.first > before.last + _JOINED:
                off_since = run.start
            episode = self._episode_for(run, off_since)
        self.runs[run.track] = run, episode, off_since
        if episode:
            episode.prolong(run.last, run.last_faulty, run.length)
            if run.level == Level.LEAP:
                episode.last_leap = run.last
        return episode

    def _episode_for(self, run: Run, off_since: int) -> Episode | None:
        """Return the episode that the run continues or begins, or None if the run is ignored.

        `off_since` is the row since which the track has had some evidence, however weak.
        """
        episode = self._continued_episode(run)
        if episode is None:
            if run.level < Level.STRONG:
                return None
            episode = self._begin_episode(run, off_since)
        elif episode.is_silent and run.cause != episode.cause:
            return None  # A silent sensor jumps when it comes back, which is not a new fault.
        elif self._is_further_fault(episode, run):
            episode = self._begin_episode(run, run.start)
        elif episode.is_repeat and self._turns_out_new(episode, run):
            self.latest[run.track][1].episodes.remove(episode)
            self._alert(episode, run, off_since)
        if run.cause == Cause.FROZEN and not episode.is_silent:
            episode.cause, episode.start = Cause.FROZEN, run.start
        if run.is_clear and episode.is_weak_alert:
            episode.is_weak_alert = False
            self.n_weak[run.track] -= 1
        episode.is_absurd |= run.is_absurd and run.cause == Cause.GROSS
        episode.is_gross |= run.cause == Cause.GROSS
        return episode

    def _continued_episode(self, run: Run) -> Episode | None:
        """Return the track's latest episode if the run continues it, and otherwise None."""
        if run.track not in self.latest:
            return None
        episode = self.latest[run.track][0]
        longest_pause = _JOINED + run.length // STRIDES_PER_WINDOW
        reaches_back = min(run.start, run.first_faulty) <= episode.end + longest_pause
        # A long window cannot tell a second fault from the one that it already covers. So its
        # unbroken evidence stays in one episode.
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
        # Windows notice a flat line before it has lasted long enough to count as frozen. So a
        # frozen run continues the episode, unless that began well before the flat line.
        is_older = run.cause == Cause.FROZEN and episode.start < run.start - _JOINED
        return None if is_older else episode

    def _is_further_fault(self, episode: Episode, run: Run) -> bool:
        """Whether the run is a leap during an episode that should count as a separate fault."""
        if run.level < Level.LEAP:
            return False
        incident = self.latest[run.track][1]
        # A bystander joined an incident that another track raised, and has not leapt before.
        is_bystander = incident.episodes[0].track != run.track and episode.last_leap < 0
        if is_bystander and run.first - incident.raised > _AT_ONCE:
            return True
        return run.first - max(episode.began, episode.last_leap) > _JOINED

    def _is_new(self, run: Run) -> bool:
        """Whether the run's evidence is new, so that it cannot be a repeat."""
        is_usual_weak_alert = self.n_weak[run.track] >= _HABIT and not run.is_clear
        # A stay builds up slowly, so it is new only if the windows also show a sudden change.
        if run.cause == Cause.STAY:
            return run.level >= Level.SUDDEN
        return run.level == Level.LEAP or (run.level >= Level.NEW and not is_usual_weak_alert)

    def _turns_out_new(self, repeat: Episode, run: Run) -> bool:
        """Whether an episode that was taken for a repeat now has new evidence.

        A window that starts before the episode may only be showing the previous one. Its evidence
        counts only if it is sudden.
        """
        is_inside = run.first_faulty >= repeat.start
        return self._is_new(run) and (is_inside or run.level >= Level.SUDDEN)

    def _begin_episode(self, run: Run, off_since: int) -> Episode:
        """Begin an episode. A repeat joins its earlier incident, and any other goes to `_alert`."""
        episode = Episode(run.track, run.start, run.first, Cause(run.cause))
        if run.track in self.latest:
            previous, incident = self.latest[run.track]
            if episode.is_silent:
                previous.last_faulty = min(previous.last_faulty, run.start - 1)
            else:
                episode.start = min(max(run.start, previous.end + 1), run.first)
            previous.current_until = -1
            is_repeat = not self._is_new(run) and self._is_repeat(episode, previous, incident)
            if is_repeat and not self._incident_to_join(episode, run, off_since):
                episode.is_repeat = True
                incident.episodes.append(episode)
                self.latest[run.track] = episode, incident
                return episode
        self._alert(episode, run, off_since)
        return episode

    def _is_repeat(self, episode: Episode, previous: Episode, incident: Incident) -> bool:
        """Whether the episode is recent and similar enough to repeat the track's last incident."""
        if previous.is_silent or episode.is_silent:
            return previous.cause == episode.cause and episode.start - previous.end <= _REMEMBERED
        earlier = [other for other in incident.episodes if other.track == episode.track]
        was_lasting = any(other.end - other.start >= _LASTING for other in earlier)
        # If the earlier episodes were all brief, only an episode of the same kind is a repeat.
        if episode.cause >= Cause.STAY:
            is_alike = episode.cause == Cause.GROSS and any(other.is_gross for other in earlier)
        else:
            is_alike = not previous.is_absurd
        if not was_lasting and not is_alike:
            return False
        # A long incident, such as a drift, is remembered for at least as long as it lasted.
        remembered = _HABIT_REMEMBERED if self.n_weak[episode.track] >= _HABIT else _REMEMBERED
        return episode.start - previous.end <= max(remembered, previous.end - incident.start)

    def _alert(self, episode: Episode, run: Run, off_since: int) -> None:
        """Raise an incident, unless the episode belongs to one that another track has raised."""
        episode.is_repeat = False
        if incident := self._incident_to_join(episode, run, off_since):
            incident.episodes.append(episode)
            incident.last_joined = run.first
        else:
            self.incidents.append(incident := Incident(run.first, run.first, [episode]))
            episode.is_weak_alert = not episode.is_silent
            self.n_weak[run.track] += episode.is_weak_alert
        self.latest[run.track] = episode, incident

    def _incident_to_join(self, episode: Episode, run: Run, off_since: int) -> Incident | None:
        """Return the latest incident of another track that the episode belongs to, or None."""
        fitting = [
            incident
            for track, (other, incident) in self.latest.items()
            if track != run.track
            and (other.cause == Cause.DEAD) == (episode.cause == Cause.DEAD)
            and self._goes_with(other, incident, run, off_since)
        ]
        return max(fitting, key=lambda incident: incident.raised, default=None)

    def _goes_with(self, other: Episode, incident: Incident, run: Run, off_since: int) -> bool:
        """Whether the run is part of `incident`, in which `other` is another track's episode."""
        if run.level >= Level.SUDDEN:
            return run.first - incident.raised <= _AT_ONCE
        if run.first - incident.last_joined <= _JOINED:
            return True
        if abs(off_since - incident.episodes[0].start) <= _JOINED:
            return True
        # An ongoing fault also shows in the machine's track and in other sensors' residuals.
        is_going_on = other.last_off >= run.first - _JOINED
        is_of_machine = MACHINE in (run.track, incident.episodes[-1].track)
        return is_going_on and (is_of_machine or run.cause == Cause.RESIDUAL)
