"""Whether bodies get there: in random scenes, in a fortress for an hour, and on a ladder. It takes ten minutes."""

from collections import Counter

import numpy as np

from benchmarks.contests import ENDINGS, ending_of
from benchmarks.report import Report
from benchmarks.scenes import FAULTS, MOST_OVERLAP, errands, fortress, overlap_of_rivals, play_scene, shaft

_SCENES, _CONTESTS = 2000, 700


def scenes(report: Report) -> None:
    for name, guarded in (("random scenes", False), ("in which guards bar the way at first", True)):
        tally = sum((play_scene(seed, guarded=guarded) for seed in range(_SCENES)), Counter[str]())
        report.row(f"{_SCENES:,} {name}: movers that arrived", tally["arrived"])
        for verdict in ("without a way", "without room", *FAULTS):
            report.row(f"  {verdict}", tally[verdict], at_most=0 if verdict in FAULTS else None)
        report.row("  squeezes, for each 100 that arrived", 100 * tally["squeezes"] / tally["arrived"])
    worst = max(map(overlap_of_rivals, range(_SCENES)))
    report.row(
        f"{_SCENES:,} in which none may squeeze: the worst overlap", 100 * worst, "%", at_most=100 * MOST_OVERLAP
    )


def contests(report: Report) -> None:
    endings = Counter(map(ending_of, range(_CONTESTS)))
    for ending in ENDINGS:
        report.row(f"{_CONTESTS} contests: {ending}", endings[ending], at_most=0 if ending in FAULTS else None)


def corridors(report: Report) -> None:
    soft = np.mean(errands(*fortress(), 20, 11, 2.5, None)[0][1:])
    report.row("The fortress: errands of 20 soft movers", soft, "a min")
    for name, radius in ((0.2, 0.2), (0.3, 0.3), (0.45, 0.45), ("0.2 to 0.45", np.linspace(0.2, 0.45, 20))):
        done, squeezes = errands(*fortress(), 20, 60, 2.5, radius)
        report.row(f"  radius {name}: the worst minute of an hour", 100 * min(done) / soft, "%", at_least=45)
        report.row("    the mean", 100 * np.mean(done) / soft, "%")
        report.row("    squeezes for each errand", squeezes / sum(done))


def ladder(report: Report) -> None:
    for levels in (2, 3):
        done, squeezes = errands(*shaft(levels), 16, 10, 1.4, 0.3)
        report.row(f"16 haulers on a ladder of {levels} levels: the worst minute of ten", min(done), "trips", None, 25)
        report.row("  squeezes for each trip", squeezes / sum(done))


def run(report: Report) -> None:
    for part in (scenes, contests, corridors, ladder):
        part(report)
