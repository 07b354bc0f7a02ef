"""Opening users' files, and replacing them whole or not at all."""

import codecs
import os
import secrets
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orbway import _checks
from orbway._errors import (
    FileAccessError,
    FormatError,
    InvalidTypeError,
    InvalidValueError,
    MissingFileError,
    OrbwayError,
)
from orbway.formats._options import Options

PathLike = str | os.PathLike[str]

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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


def decode(content: bytes) -> str:
    """Text in any encoding that editors and spreadsheets save."""
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None)
    if encoding is not None:
        text = content.decode(encoding, "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
    return normalized(text)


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
        text = decode(path.read_bytes())
    if "\0" in text:
        raise FormatError(f"{path} isn't a text file: it holds a zero byte. Save it as UTF-8 text.")
    return text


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
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has written it. A failure changes nothing."""
    require_writable(path)
    with _writing(path):
        if path.exists() and not path.is_file():
            # A pipe or a device is written to, not swapped for a file.
            yield path
            return
        target = path.resolve()
        scratch = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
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
