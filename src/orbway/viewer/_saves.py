"""Keeping the user's work: the Save button's files, and an autosave of what hasn't been saved."""

import glob
import itertools
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from orbway.base._errors import OrbwayError
from orbway.runtime._interrupts import uninterrupted

_QUIET_SECONDS = 2.0
"""An autosave waits for such a lull in the changes, so that it doesn't hold up a stroke."""
_LEAST_REST, _REST_FOR_WORK, _LONGEST_WAIT = 10.0, 20, 60.0


def is_autosave(path: Path) -> bool:
    return bool(re.search(r"\.autosave-\d+\.orbway$", path.name))


def _first_free(folder: Path, stem: str) -> Path:
    numbered = (folder / f"{stem}-{number}.orbway" for number in itertools.count(1))
    return next(path for path in numbered if not path.exists())


class _File:
    """A file of this run's, and how it was when the run last read or wrote it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.known: object = None

    def signature(self) -> list[int] | None:
        return [self.path.stat().st_mtime_ns, self.path.stat().st_size] if self.path.is_file() else None

    def own(self) -> None:
        self.known = self.signature()

    @property
    def is_foreign(self) -> bool:
        return self.signature() not in (None, self.known)


class Saves:
    """It replaces a file unasked only if this run read it or wrote it, and nobody has changed it since."""

    def __init__(self, write: Callable[[Path], None], title: str, path: Path | None, is_slow: bool = False) -> None:
        self._write, self._file = write, _File(path) if path else None
        self._autosave: _File | None = None
        self.is_slow = is_slow
        """Whether a save copies a huge raster. The only autosave is then the one at the end."""
        name = re.sub(r"(\.autosave-\d+)?\.\w+$", "", path.name if path else title)
        self._folder = path.parent if path else Path()
        self._stem = re.sub(r"[^\w.]+", "-", name).strip("-.")[:60] + ".autosave"
        self._changed_at = self._due_at = 0.0
        self._autosave_lags = False
        self.has_unsaved = False
        self.is_show = False
        """Whether the world is a generated one that the user has neither changed nor saved, and so only watches."""
        self.trouble: str | None = None
        """Why the last autosave failed."""

    @property
    def path(self) -> Path | None:
        """Where Save writes, if that is always one file."""
        return self._file.path if self._file else None

    @property
    def autosave_path(self) -> Path | None:
        return self._autosave.path if self._autosave and self._autosave.known else None

    @property
    def last_save(self) -> object:
        """What the file of Save is known by. An autosave passes it on to the run that recovers it."""
        return self._file and self._file.known

    def earlier_autosave(self) -> Path | None:
        """The newest that another run on this world left."""
        own = {path.resolve() for path in (self.path, self.autosave_path) if path}
        found = self._folder.glob(f"{glob.escape(self._stem)}-*.orbway")
        others = (path for path in found if path.is_file() and path.resolve() not in own)
        return max(others, key=lambda path: path.stat().st_mtime_ns, default=None)

    def note_opened(self, source: Path, last_save: object) -> None:
        """The sandbox goes on from `source`. If that is an autosave, it becomes this run's."""
        if self._file and self._file.path.exists() and self._file.path.samefile(source):
            self._file.own()
        elif is_autosave(source):
            self._autosave, self.has_unsaved = _File(source), True
            self._autosave.own()
            if self._file:
                self._file.known = last_save

    def note_change(self) -> None:
        self.is_show = False
        self._fall_behind()
        self._changed_at = time.monotonic()

    @property
    def heeds_time(self) -> bool:
        """Whether it would be news that a tick has changed something."""
        return not (self.is_show or self._autosave_lags)

    def note_time(self) -> None:
        """A simulation has no lulls, so what it does by itself waits the longest."""
        self._fall_behind()
        self._changed_at = math.inf

    def _fall_behind(self) -> None:
        if not self._autosave_lags:
            self._due_at = max(self._due_at, time.monotonic())
        self.has_unsaved = self._autosave_lags = True

    @property
    def foreign_file(self) -> Path | None:
        """The file that a save would replace, if it holds other work."""
        return self._file.path if self._file and self._file.is_foreign else None

    @uninterrupted
    def save(self, as_copy: bool = False) -> Path:
        if as_copy and self._file:
            self._file = _File(_first_free(self._folder, self._file.path.stem))
        file = self._file or _File(_first_free(self._folder, "sandbox"))
        self._write(file.path)
        file.own()
        self.has_unsaved = self._autosave_lags = self.is_show = False
        self.trouble = None
        if self._autosave:
            if not self._autosave.is_foreign:
                with suppress(OSError):
                    self._autosave.path.unlink()
            self._autosave.known = None
        return file.path

    def autosave_if_due(self) -> None:
        now = time.monotonic()
        is_lull = now >= min(self._changed_at + _QUIET_SECONDS, self._due_at + _LONGEST_WAIT)
        if self._autosave_lags and now >= self._due_at and is_lull and not self.is_slow:
            self.autosave()
            self._due_at = time.monotonic() + max(_LEAST_REST, _REST_FOR_WORK * (time.monotonic() - now))

    @uninterrupted
    def autosave(self) -> None:
        """It keeps its name, so that a command which recovered this game once does so again."""
        file = self._autosave
        self._autosave_to(file if file and not file.is_foreign else _File(_first_free(self._folder, self._stem)))

    def _autosave_to(self, file: _File) -> None:
        try:
            self._write(file.path)
        except OrbwayError as error:
            self.trouble = str(error)
        else:
            file.own()
            self._autosave, self.trouble, self._autosave_lags = file, None, False

    @uninterrupted
    def autosave_at_end(self) -> None:
        """This is the last chance, so the user's data folder stands in for one that can't be written."""
        self.autosave()
        if self.trouble:
            with suppress(OSError):
                folder = platformdirs.user_data_path("orbway", ensure_exists=True)
                self._autosave_to(_File(_first_free(folder, self._stem)))
