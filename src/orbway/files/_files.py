"""Opening users' files, and replacing them whole or not at all."""

import codecs
import os
import secrets
import shutil
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from orbway.base import _checks
from orbway.base._errors import (
    FileAccessError,
    FormatError,
    InvalidTypeError,
    InvalidValueError,
    MissingFileError,
    OrbwayError,
)
from orbway.base._messages import argument, keyword
from orbway.files._options import Options

PathLike = str | os.PathLike[str]

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""Those that need no `encoding`."""
_ENCODING_REMEDY = "Save it as UTF-8, or name its encoding with " + keyword("encoding") + "."


def checked_path(name: str, path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InvalidTypeError(f"{name} must be a file's path, not {_checks.shown(path)}.")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InvalidValueError(f"{name} must be a file's path, not {_checks.shown(path)}.")
    return Path(os.path.expanduser(text))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors inside the block into Orbway's."""
    try:
        yield
    except OrbwayError:
        raise
    except FileNotFoundError:
        raise MissingFileError(f"{path} doesn't exist.") from None
    except OSError as error:
        raise FileAccessError(f"{path} can't be read: {error.strerror or error}.") from None


def decode(content: bytes) -> str | None:
    """Text in an encoding that editors and spreadsheets save, or None if it is in none of them."""
    from charset_normalizer import from_bytes

    # No sample is judged as prose: maps and tables aren't, and valid UTF-8 such as "京é" would lose to Windows-1252.
    match = from_bytes(
        content.removeprefix(codecs.BOM_UTF8),
        cp_isolation=_ENCODINGS,
        threshold=1.0,
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    return None if match is None else normalized(str(match))


def normalized(text: str) -> str:
    """Without a byte-order mark or an end-of-file mark, and with every line ended by a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


def as_typed(text: str) -> str:
    """With accents joined to their letters and no-break spaces made plain, so that a typed name matches."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def read_start(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    with reading(path), path.open("rb") as file:
        return file.read(4096)


def read_text(path: Path, options: Options) -> str:
    with reading(path):
        if path.exists() and not path.is_file():
            raise FileAccessError(f"{path} isn't a file.")
        options.limit_bytes(str(path), path.stat().st_size)
        content = path.read_bytes()
    text = decode(content) if options.encoding is None else _decode_as(path, content, options.encoding)
    if text is None:
        raise FormatError(f"{path} isn't text in UTF-8, UTF-16 or Windows-1252. " + _ENCODING_REMEDY)
    if "\0" in text:
        raise FormatError(f"{path} isn't a text file: it holds a zero byte. " + _ENCODING_REMEDY)
    return text


def _decode_as(path: Path, content: bytes, encoding: str) -> str:
    try:
        return normalized(content.decode(encoding))
    except UnicodeError as error:
        raise FormatError(f"{path} isn't {encoding} text: {error}. " + _ENCODING_REMEDY) from None
    except (LookupError, ValueError):
        raise InvalidValueError(
            argument("encoding")
            + f" must be the name of one, such as cp1251 or shift_jis, not {_checks.shown(encoding)}."
        ) from None


def require_writable(path: Path) -> None:
    """Refuse a path that can't be written, before the work whose result it is to hold."""
    with _writing(path):
        if path.is_dir():
            raise FileAccessError(f"{path} is a folder, not a file.")
        if not path.parent.is_dir():
            raise MissingFileError(f"{path} can't be written: the folder {path.parent} doesn't exist.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise FileAccessError(f"{path} can't be written: permission denied.")


@contextmanager
def replacing(path: Path, side_files: Mapping[Path, bytes | None] | None = None) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has written it. A failure changes nothing.

    `side_files` are written with it, or removed where they have no content. The block may still fill that in.
    """
    require_writable(path)
    with _writing(path), ExitStack() as scratches:
        if path.exists() and not path.is_file():
            # A pipe or a device is written to, not swapped for a file.
            yield path
            return
        ready = {(target := path.resolve()): scratches.enter_context(_scratch_for(target))}
        yield ready[target]
        for side_file, content in (side_files or {}).items():
            if content is not None:
                require_writable(side_file)
                ready[side_file] = scratches.enter_context(_scratch_for(side_file))
                ready[side_file].write_bytes(content)
        for each, scratch in ready.items():
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if each.exists():
                shutil.copymode(each, scratch)
        # The old side files are only set aside until the rest has worked. None ever lies beside the new file.
        with ExitStack() as undoing:
            for old in filter(os.path.isfile, side_files or {}):
                undoing.callback(old.replace(scratches.enter_context(_scratch_for(old))).replace, old)
            for side_file in ready.keys() - {target}:
                undoing.callback(ready[side_file].replace(side_file).unlink)
            ready[target].replace(target)
            undoing.pop_all()


@contextmanager
def _scratch_for(target: Path) -> Iterator[Path]:
    scratch = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
    try:
        yield scratch
    finally:
        with suppress(OSError):
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding=encoding, newline="")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OrbwayError:
        raise
    except OSError as error:
        raise FileAccessError(f"{path} can't be written: {error.strerror or error}.") from None
