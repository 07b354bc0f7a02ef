"""Keeping the user's work: the Save button's files, and an autosave of what hasn't been saved."""

import glob
import itertools
import re
import time
from collections.abc import Callable
from pathlib import Path

from orbway.base._errors import OrbwayError
from orbway.runtime._interrupts import uninterrupted

_QUIET_SECONDS = 2.0
"""An autosave waits for such a lull in the changes, so that it doesn't hold up a stroke."""
_LEAST_REST, _REST_FOR_WORK, _LONGEST_WAIT = 10.0, 20, 60.0


def _first_free(folder: Path, stem: str) -> Path:
    numbered = (folder / f"{stem}-{number}.orbway" for number in itertools.count(1))
    return next(path for path in numbered if not path.exists())


def _signature(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None


class Saves:
    """It replaces a file unasked only if this run read it or wrote it, and nobody has changed it since."""

    def __init__(self, write: Callable[[Path], None], title: str, path: Path | None, is_slow: bool = False) -> None:
        self._write, self._path = write, path
        self.is_slow = is_slow
        """Whether a save copies a huge raster. The only autosave is then the one at the end."""
        name = re.sub(r"(\.autosave-\d+)?\.\w+$", "", path.name if path else title)
        self._folder = path.parent if path else Path()
        self._stem = re.sub(r"[^\w.]+", "-", name).strip("-.")[:60] + ".autosave"
        self._known: tuple[int, int] | None = None
        self._changed_at = self._due_at = 0.0
        self._autosave_lags = False
        self.has_unsaved = False
        self.autosave_path: Path | None = None
        self.trouble: str | None = None
        """Why the last autosave failed."""

    def earlier_autosave(self) -> Path | None:
        """The newest that another run on this world left."""
        found = set(self._folder.glob(f"{glob.escape(self._stem)}-*.orbway")) - {self.autosave_path}
        return max(filter(Path.is_file, found), key=lambda path: path.stat().st_mtime_ns, default=None)

    def note_opened(self) -> None:
        """The sandbox goes on from the file that it saves to."""
        self._known = _signature(self._path) if self._path else None

    def note_change(self) -> None:
        self._changed_at = time.monotonic()
        if not self._autosave_lags:
            self._due_at = max(self._due_at, self._changed_at)
        self.has_unsaved = self._autosave_lags = True

    @property
    def foreign_file(self) -> Path | None:
        """The file that a save would replace, if it holds other work."""
        return self._path if self._path and _signature(self._path) not in (None, self._known) else None

    @uninterrupted
    def save(self, as_copy: bool = False) -> Path:
        if as_copy and self._path:
            self._path = _first_free(self._folder, self._path.stem)
        path = self._path or _first_free(self._folder, "sandbox")
        self._write(path)
        self._known, self.trouble = _signature(path), None
        self.has_unsaved = self._autosave_lags = False
        if self.autosave_path:
            self.autosave_path.unlink(missing_ok=True)
            self.autosave_path = None
        return path

    def autosave_if_due(self) -> None:
        now = time.monotonic()
        is_lull = now >= min(self._changed_at + _QUIET_SECONDS, self._due_at + _LONGEST_WAIT)
        if self._autosave_lags and now >= self._due_at and is_lull and not self.is_slow:
            self.autosave()
            self._due_at = time.monotonic() + max(_LEAST_REST, _REST_FOR_WORK * (time.monotonic() - now))

    @uninterrupted
    def autosave(self) -> None:
        path = self.autosave_path or _first_free(self._folder, self._stem)
        try:
            self._write(path)
        except OrbwayError as error:
            self.trouble = str(error)
        else:
            self.autosave_path, self.trouble, self._autosave_lags = path, None, False
