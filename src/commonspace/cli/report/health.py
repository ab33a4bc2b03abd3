"""Whether a file looks healthy."""

import math
from dataclasses import dataclass

from commonspace.cli.report.wording import counted
from commonspace.cli.scored import Scored

_RATE_TOLERANCE = 1.5  # The rate is itself estimated, from the training rows.
_STANDARD_ERRORS = 3
_BEYOND_CHANCE = 1e-4  # Far smaller, as scores below the least p-value are extrapolated.


@dataclass(frozen=True)
class Health:
    level: str  # "healthy", "doubtful" or "faulty"
    headline: str
    alarms: str


def health_of(scored: Scored, has_dead_sensor: bool = False) -> Health:
    rate, scores = scored.detector.false_alarm_rate, scored.scores
    n_judged, n_alarms = int(scores["score"].count()), int(scores["alarm"].sum())
    alarms = (
        f"{n_alarms:,} of {counted(n_judged, 'row')} ({n_alarms / n_judged:.1%}) raised an alarm. "
        f"Normal rows alone would raise about {100 * rate:g}%."
    )
    usual = rate * n_judged
    has_too_many = n_alarms > _RATE_TOLERANCE * usual + _STANDARD_ERRORS * math.sqrt(usual)
    n_extreme = int((scores["score"] < math.log10(_BEYOND_CHANCE / n_judged)).sum())
    if n_incidents := len(scored.incidents):
        return Health("faulty", f"{counted(n_incidents, 'incident')}.", alarms)
    if has_dead_sensor:
        return Health("doubtful", "No incident, but a sensor stopped giving readings.", alarms)
    if has_too_many:
        return Health("doubtful", "No lasting incident, but more alarms than is normal.", alarms)
    if n_extreme:
        extreme = counted(n_extreme, "row")
        return Health("doubtful", f"No lasting incident, but {extreme} far from normal.", alarms)
    return Health("healthy", "Looks healthy: no incidents.", alarms)
