"""The pictures that a notebook shows. They are drawn through the public API, which is imported on first use."""

import io

import orbway

_WIDTH = 800


def notebook_png(subject: "orbway.World | orbway.Route | orbway.Journey") -> bytes:
    world = subject if isinstance(subject, orbway.World) else subject.world
    has_landmarks = len(subject.cells) > 0 if isinstance(subject, orbway.Route) else subject is not world
    # A lazy planet can't be shown whole, so a sample of its ground stands for it.
    region = orbway.LatLon(0, 0) if world.is_lazy and world.is_planet and not has_landmarks else None
    down, across = world.shape[-2:]
    buffer = io.BytesIO()
    orbway.plot(subject, region=region, width=max(16, min(_WIDTH, _WIDTH * across // down))).save(buffer, "PNG")
    return buffer.getvalue()
