"""Who gives way to whom: priority inheritance, with a squeeze as the last resort.

Each order has a rank, the oldest the highest. A body that is in the way of one of its team with a higher claim takes
that claim over. If its own way leads on, it goes on. If not it yields: out of the other's lane, or back along it.

So every body gets there, unless other teams or bodies that can't move bar its way:

1. Only finitely many orders ever outrank a given one, so in time it is the highest of those that are left.
2. The highest never yields. The bodies in its way form a chain, in which each goes on and is held up by the next.
   That ends at one that moves, at one that should yield, or by closing into a ring.
3. A body's `waited` can't exceed that of those whom it merely queues behind. So it stays short in a queue that moves,
   and grows in one that doesn't. At `SQUEEZE` the last of the chain squeezes past the one that hasn't yielded, and at
   twice that a ring is broken in the same way. Either gains ground, and the chain moves up.
4. Only a full goal, or one that won't make way, ends a chain otherwise. Those who are shut out there rank last, and are
   squeezed past by all with other goals whose routes don't lead to the same barrier. Word of a hindrance
   ages as it is passed back, so it dies out in a ring once its cause has gone.
5. A squeeze may end where there is no room for both. Then the one with less right to stay squeezes out to the nearest
   room, and squeezes past nobody for a while. So no overlap lasts while there is room.
"""

import math
from typing import NamedTuple

from orbway.geometry._cubesphere import Vector
from orbway.runtime._kernels import inline, unsigned, wide
from orbway.simulation.movers._crowd import (
    BOARDING,
    MAKING_ROOM,
    ON_COURSE,
    SQUEEZING_OUT,
    TOP_CLAIM,
    YIELDING,
    Crowd,
    Record,
)
from orbway.simulation.movers.motion._vectors import (
    ZERO,
    along_ground,
    cell_length,
    centre_of,
    dot,
    norm,
    plus,
    put,
    scaled,
    vector,
)
from orbway.simulation.movers.motion.bodies._cramps import has_to_leave, is_out_of_turn, time_cramp
from orbway.simulation.movers.motion.bodies._discs import find_discs, levels_of
from orbway.simulation.movers.motion.bodies._gathering import is_mate
from orbway.simulation.movers.motion.bodies._scene import (
    BOUND,
    FIRM,
    GATHERED,
    LEFT,
    WANTED,
    Scene,
    is_followed,
    makes_way,
)
from orbway.simulation.movers.motion.bodies._waiting import age_hindrance, least_wait, waits_for, waits_in_vain
from orbway.store._layout import Layout

_BRUSH, _TOUCH = 0.11, 0.25
"""In radii: the overlap of two that brush past, without which lanes that just fit would jam; the gap within which two
count as touching."""
_HOLD, NUDGE = 1.0, 0.3
"""In radii that it could have walked: how long a body yields to a better claim; and to a mate, or one that is ahead."""
_PATIENCE = 6.0
"""In cell widths: the ground that a body gives before it would rather squeeze past. With no limit, twenty of radius
0.45 in a fortress's corridors do a third of the errands that soft movers do."""
ALIKE = -0.3
"""The cosine above which two bodies are bound the same way."""

# From its high bits down, a claim holds the seconds by which its order is older than the last possible, the way in
# which that leads, the body's id, whether it was cornered, and how fresh it is. One that was taken over
# loses freshness with each body and each round, so it can't circle in a crowd once its owner has gone.
_FRESH, _CORNERED = 63, 64
_ID_SHIFT, _ID_BITS = 7, 19
SECOND = 2 << _ID_SHIFT + _ID_BITS
_SENIORITY, IN_SHAFT = 30 * SECOND, 3600 * SECOND
"""What a body gains when it is cornered; and while it is between two floors, where it has no room to yield."""
RANKING = (1.0, 0.77, 0.59)
"""Of orders given together, those that lead this way go first, so that a tunnel doesn't change hands with each body."""


class Touch(NamedTuple):
    """What a body learns from those round it."""

    contacts: int
    """The rows of `Scene.contacts` that limit its step."""
    presser: int
    mate: int
    """The disc that it has to yield to, and that of a mate; or -1."""
    overlap: Vector
    """The way out of those that it overlaps."""
    squeezes: bool
    held_up: bool
    has_tail: bool
    """Whether any is in its way, and whether it is in the way of any."""


@inline
def rank_for(layout: Layout, order: Record, point: Vector, second: int) -> int:
    """A follower's order never ends, so it ranks last."""
    age = 1 if order.target else max((TOP_CLAIM - 2 * IN_SHAFT) // SECOND - second, 1)
    leads = dot(plus(centre_of(layout, wide(order.goal)), point, -1.0), RANKING) > 0
    return wide(age * SECOND | (leads << _ID_BITS | ~order.id & (1 << _ID_BITS) - 1) << _ID_SHIFT | _FRESH)


@inline
def hold_claim(agent: Record) -> None:
    """One that is held up on a ladder, a ramp or a link heeds nobody, so its claim would stay as stale as it was."""
    agent.claim |= _FRESH


@inline
def note_cornered(agent: Record) -> None:
    """Once in an order it gains half a minute's seniority, which mostly sends the other back instead."""
    if not agent.rank & _CORNERED:
        agent.rank += _SENIORITY + _CORNERED
        agent.yields_for = 0.0


@inline
def is_weary(layout: Layout, agent: Record) -> bool:
    return bool(agent.given > _PATIENCE * cell_length(layout.shape))


@inline
def _is_in_way_of(disc: Record, toward: Vector, apart: float, both: float) -> bool:
    """Whether what lies `toward` of a disc is in its way. Even one at its side may wedge it against a wall."""
    along = dot(vector(disc.wish), toward)
    if disc.blocked and apart < 1.02 * both:
        return along > -0.05
    return along > 0.1 and apart * apart * (1 - along * along) < 0.94 * both * both


@inline
def is_on(one: Record, other: Record) -> bool:
    """Whether two discs overlap."""
    apart = norm(plus(vector(one.centre), vector(other.centre), -1.0))
    return bool(one.level == other.level and apart < 0.9 * (one.radius + other.radius))


@inline
def _clashes(scene: Scene, own: Record, disc: Record, toward: Vector) -> bool:
    """Whether a body has to leave its own way for one that it is in the way of, and that isn't bound the same way."""
    if own.stance == BOARDING:
        return disc.role == WANTED and is_on(scene.discs[disc.row], scene.discs[len(scene.agents) + own.row])
    return own.role != BOUND or dot(vector(own.heading if own.stance >= YIELDING else own.wish), toward) > 0.1


@inline
def _is_heeded(layout: Layout, crowd: Crowd, scene: Scene, own: Record, disc: Record) -> bool:
    """Whether the claim of a teammate counts. At a full goal nobody is moved whose place it would merely take."""
    if disc.stance == MAKING_ROOM and own.role == GATHERED:
        return is_mate(layout, crowd, scene, disc, own)
    if disc.stance == MAKING_ROOM and own.shut_out:
        return False
    in_vain = disc.shut_out and (own.role == BOUND or waits_in_vain(crowd, wide(own.row), disc))
    return not (in_vain or is_followed(crowd, wide(disc.row), wide(own.row)))


@inline
def heed(layout: Layout, crowd: Crowd, scene: Scene, row: int, stride: float) -> Touch:
    """Settle with those that a body touches who goes first, and fill `scene.contacts` for a step of `stride`."""
    agent, own = scene.agents[row], scene.discs[row]
    centre, wish, heading, yields = vector(own.centre), vector(own.wish), vector(own.heading), own.stance >= YIELDING
    count, presser, ahead, mate, claim, overlap, waited = 0, -1, -1, -1, agent.claim, ZERO, -1.0
    squeezes, has_tail, weary = False, False, is_weary(layout, agent)
    age_hindrance(agent)
    leaves, cramped, is_on_any = own.stance == SQUEEZING_OUT, False, False
    reach = (1 + _TOUCH) * own.radius + (4 if agent.even else 2) * stride
    for found in range(find_discs(scene, centre, levels_of(own), reach, row) if own.radius else 0):
        index = wide(scene.found[unsigned(found)])
        disc = scene.discs[unsigned(index)]
        other, toward = wide(disc.row), plus(vector(disc.centre), centre, -1.0)
        apart, both, least = norm(toward), own.radius + disc.radius, min(own.radius, disc.radius)
        if apart < 1e-6 * least:
            toward = along_ground(layout.shape, scaled(RANKING, 1.0 if other > row else -1.0), centre)
        toward, gap, its_wish = scaled(toward, 1 / norm(toward)), apart - both, vector(disc.wish)
        allied, overlaps, passes = disc.team == agent.team, gap < -1.05 * _BRUSH * least, False
        if disc.role == WANTED and not (allied and disc.claim > agent.claim):
            continue
        if allied and disc.role <= FIRM and (leaves or disc.stance == SQUEEZING_OUT):
            cramped |= leaves and gap < 0 and not is_out_of_turn(disc, row)
            if leaves and disc.role == FIRM and not overlaps:
                count = _add_contact(scene, count, toward, gap / 2, True)
            continue
        cramped, is_on_any = cramped or (overlaps and allied and has_to_leave(own, disc)), is_on_any or overlaps
        if gap < _TOUCH * least + 2 * stride:
            presses = disc.role != LEFT and gap < -1e-4 * least
            if disc.role <= FIRM:
                presses = not overlaps and _is_in_way_of(disc, scaled(toward, -1.0), apart, both)
            alike = own.role == disc.role == BOUND and dot(heading, vector(disc.heading)) > (0.7 if overlaps else ALIKE)
            has_tail |= presses and disc.role == BOUND
            if presses and allied and not leaves and _is_heeded(layout, crowd, scene, own, disc):
                insists = yields or disc.blocked or disc.role > FIRM or (own.role != BOUND and disc.stance < YIELDING)
                clashes = not alike and _clashes(scene, own, disc, toward)
                insists &= not (clashes and weary and disc.role == BOUND)
                if alike and insists and own.stance != BOARDING and _leads(disc, own, toward):
                    ahead = index
                if disc.claim > claim and disc.claim & _FRESH and (insists or not clashes):
                    claim, presser = disc.claim, index if clashes else -1
            if disc.role == GATHERED and mate < 0 and is_mate(layout, crowd, scene, own, disc):
                mate = index
            if disc.role > LEFT and presses:
                # A landing is reserved in good time, and those on it may walk off as they like.
                continue
            if own.walks and not yields and (overlaps or _is_in_way_of(own, toward, apart, both)):
                goes_on = disc.role == BOUND and disc.stance < YIELDING and dot(its_wish, toward) > -0.1
                outranks = disc.role == BOUND and disc.claim > agent.claim
                queues = alike or (not overlaps and (goes_on or (outranks and not weary)))
                most, passes = waits_for(layout, crowd, scene, row, disc, queues)
                passes |= most == math.inf and (overlaps or outranks)
                waited, squeezes = least_wait(waited, most), squeezes or (passes and overlaps)
            if overlaps and not (passes or (allied and has_to_leave(disc, own))):
                overlap = plus(overlap, toward, -1.0)
        if not passes:
            brushes = dot(wish, its_wish) < 0.5 and dot(wish, wish) + dot(its_wish, its_wish) > 1.5
            firm = disc.role <= FIRM and not makes_way(crowd, scene, row, disc)
            count = _add_contact(scene, count, toward, (gap + brushes * _BRUSH * least) / 2, firm)
    if waited >= 0 and not squeezes:
        agent.waited = min(agent.waited, waited)
    if cramped or leaves or agent.resigned or agent.cramped:
        time_cramp(agent, cramped, cramped or is_on_any, scene.seconds[row])
    if agent.stance != SQUEEZING_OUT:
        presser = _take_stance(layout, crowd, scene, row, claim, presser, ahead, stride)
    return Touch(count, presser, mate, overlap, squeezes, waited >= 0, has_tail)


@inline
def _add_contact(scene: Scene, count: int, toward: Vector, room: float, firm: bool) -> int:
    put(scene.contacts[count].toward, toward)
    scene.contacts[count].room, scene.contacts[count].firm = room, firm
    return count + 1


@inline
def _leads(one: Record, other: Record, toward: Vector) -> bool:
    """Whether a disc, which lies `toward` of another that is bound the same way, is ahead of that."""
    lead = dot(toward, plus(vector(one.heading), vector(other.heading), 1.0))
    return lead > 1e-6 or (lead > -1e-6 and one.row < other.row)


@inline
def _take_stance(
    layout: Layout, crowd: Crowd, scene: Scene, row: int, claim: int, presser: int, ahead: int, stride: float
) -> int:
    """Take over a better `claim`. Yield to its `presser`, or else to one `ahead`, and give that disc or -1."""
    agent, own = scene.agents[row], scene.discs[row]
    walked = stride / own.radius if own.radius else 1.0
    agent.yields_for = max(agent.yields_for - walked, 0.0)
    rank = agent.rank % SECOND + SECOND if own.shut_out else agent.rank
    agent.claim = max(claim - 1, rank) if claim & _FRESH and claim != agent.rank else rank
    if max(presser, ahead) >= 0:
        makes_room = presser >= 0 and own.role == GATHERED and is_mate(layout, crowd, scene, scene.discs[presser], own)
        agent.turn_in *= agent.stance >= YIELDING
        agent.stance = MAKING_ROOM if makes_room else YIELDING
        agent.yields_for = max(agent.yields_for, NUDGE if makes_room or presser < 0 else _HOLD)
    elif agent.stance >= YIELDING and agent.yields_for == 0:
        agent.stance, agent.turn_in, agent.claim = ON_COURSE, 0.0, rank
    return presser if presser >= 0 else ahead
