"""Writing pictures and animations."""

import io
from collections.abc import Collection, Sequence
from typing import Any

from PIL import Image

from orbway.base import _checks
from orbway.base._errors import InvalidValueError
from orbway.files._files import PathLike, checked_path, replacing, require_writable

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".gif": "GIF", ".tif": "TIFF"}
_FORMATS |= {".tiff": "TIFF", ".bmp": "BMP", ".pdf": "PDF"}
ANIMATED = (".gif", ".webp", ".png")
_PALETTE_FRAMES = 6


def picture_format(path: PathLike, suffixes: Collection[str] = tuple(_FORMATS)) -> str:
    """Pillow's name for the format of `path`. It refuses a path that can't be written, so call it early."""
    target = checked_path("path", path)
    if target.suffix.lower() not in suffixes:
        raise InvalidValueError(f"path {str(target)!r} must end in one of {', '.join(suffixes)}.")
    require_writable(target)
    return _FORMATS[target.suffix.lower()]


def save_picture(path: PathLike, picture: Image.Image, **options: Any) -> None:
    kind = picture_format(path)
    if kind in ("JPEG", "WEBP"):
        options.setdefault("quality", 88)
    # Given a real file, some of Pillow's encoders take a write that is cut short for a whole one.
    picture.save(content := io.BytesIO(), kind, **options)
    with replacing(checked_path("path", path)) as scratch:
        scratch.write_bytes(content.getbuffer())


def save_animation(path: PathLike, frames: Sequence[Image.Image], frames_per_second: float = 12) -> None:
    """Write frames of one size, such as `plot(sim, view="globe", region=place)` gives, as a looping animation."""
    kind = picture_format(path, ANIMATED)
    if not frames or any(frame.size != frames[0].size for frame in frames):
        raise InvalidValueError(f"frames must be pictures of one size, not {[frame.size for frame in frames]}.")
    duration = round(1000 / _checks.positive("frames_per_second", frames_per_second))
    if kind == "GIF":
        # With a palette for each frame, colours would flicker.
        chosen = frames[:: -(-len(frames) // _PALETTE_FRAMES)]
        strip = Image.new("RGB", (frames[0].width, frames[0].height * len(chosen)))
        for index, frame in enumerate(chosen):
            strip.paste(frame, (0, index * frame.height))
        palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    save_picture(path, frames[0], save_all=True, append_images=frames[1:], duration=duration, loop=0)
