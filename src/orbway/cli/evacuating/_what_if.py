"""What an earlier warning would change, and one more shelter."""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.base._errors import LimitError
from orbway.base._progress import progress_bar
from orbway.cli._output import clock_time
from orbway.cli.evacuating._drill import Drill, Fate, Plan, closing_times, put_off
from orbway.cli.evacuating._town import Shelter, doors_of
from orbway.routing._departures import Departures
from orbway.routing._navigator import Navigator

LEAD = 24 * 3600.0
"""The seconds before a flood that maps of departures look back to."""
_MOST_CANDIDATES, _TRIED = 1000, 3


def counts_of(drill: Drill, chosen: Any = slice(None)) -> dict[str, int]:
    counts = np.bincount(drill.fates[chosen], minlength=len(Fate)).tolist()
    return {fate.name.lower(): counts[fate] for fate in Fate}


def departures_to(navigator: Navigator, plan: Plan, shelters: list[Shelter]) -> Departures:
    """Its times are `LEAD` too large, so that they tell of those who must leave before the flood begins."""
    assert plan.forecast is not None
    return navigator.latest_departures(doors_of(shelters), put_off(plan.forecast, LEAD), plan.speed)


def walks_to(navigator: Navigator, plan: Plan, shelters: list[Shelter], cells: Ints | None) -> Floats:
    """The seconds on dry ground from some cells, or from all of level 0."""
    if not any(shelter.capacity for shelter in shelters):
        return np.full(plan.dry.shape if cells is None else len(cells), math.inf)
    return np.asarray(navigator.cost_field(doors_of(shelters)).cost_at(cells) / plan.speed)


def earlier_warnings(drill: Drill, leads: list[float], navigator: Navigator) -> list[Drill]:
    """Whole runs, since queues form anew. They stop at the first that leaves nobody whom time could help."""
    plan, drills = drill.plan, [drill]
    if plan.forecast is None or not leads or not (drill.fates > Fate.NO_ROOM).any():
        return []
    has_way = departures_to(navigator, plan, plan.shelters).times_at(plan.homes.starts) > -math.inf
    for lead in leads:
        if not (has_way & (drills[-1].fates > Fate.NO_ROOM)).any():
            break
        drills.append(Drill(plan._replace(warning=plan.warning - lead)))
        drills[-1].run(f"Warning {clock_time(lead)} earlier")
    return drills[1:]


def check_candidates(candidates: list[Shelter]) -> None:
    if len(candidates) > _MOST_CANDIDATES:
        raise LimitError(f"--candidates has {len(candidates):,} sites, and at most {_MOST_CANDIDATES:,} are ranked.")


def ranked(drill: Drill, candidates: list[Shelter], navigator: Navigator) -> list[dict[str, Any]]:
    """All by an estimate, and then the best few by whole runs.

    The estimate counts those who aren't safe and could walk to the site in time, after the delays that they met.
    """
    plan, starts, records = drill.plan, drill.plan.homes.starts, []
    is_lost, ready = drill.fates != Fate.SAFE, drill.departures + drill.sim.movers.delays
    dry = [shelter for shelter, floods in zip(plan.shelters, drill.is_flooded, strict=True) if not floods]
    walks = walks_to(navigator, plan, dry, starts)
    with progress_bar("Ranking sites", len(candidates)) as advance:
        for site in candidates:
            floods = bool(np.isfinite(closing_times(plan.forecast, plan.dry, site.cells)).all())
            own = walks_to(navigator, plan, [site], starts)
            in_time = is_lost & np.isfinite(own) & (ready + own <= plan.flood.duration)
            if plan.forecast is not None and in_time.any():
                in_time &= ready + LEAD <= departures_to(navigator, plan, [site]).times_at(starts)
            is_nearer = (own < walks) & np.isfinite(walks) & (not floods)
            gains = np.sort(walks[is_nearer] - own[is_nearer])[::-1][: int(min(site.capacity, len(starts)))]
            saved = int(min(float(in_time.sum()), site.capacity))
            record = {"name": site.name, "cell": site.cell, "floods": floods, "saved": saved, "is_estimate": True}
            records.append((record | {"walking_saved": float(gains.sum())}, site))
            advance(1)

    def rank(pair: tuple[dict[str, Any], Shelter]) -> tuple[Any, ...]:
        return pair[0]["floods"], pair[0]["is_estimate"], -pair[0]["saved"], -pair[0]["walking_saved"]

    for record, site in sorted(records, key=rank)[: _TRIED if is_lost.any() else 0]:
        if not record["floods"]:
            trial = Drill(plan._replace(shelters=[*plan.shelters, site]))
            trial.run(f"Trying {site.name}")
            record |= {"saved": trial.count(Fate.SAFE) - drill.count(Fate.SAFE), "is_estimate": False}
    return [record for record, _ in sorted(records, key=rank)]
