"""Read the text files that users give, and write theirs without losing the old one."""

import hashlib
import re
import shutil
import unicodedata
from pathlib import Path

from betimes.core import limits
from betimes.core.errors import BetimesError


def read_text(file: Path) -> str:
    try:
        if file.stat().st_size > limits.TEXT_BYTES:
            raise BetimesError(f"{file}: over the limit of {limits.TEXT_BYTES // 10**6} MB for a text file")
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BetimesError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BetimesError(f"{file}: not UTF-8 text; save it as UTF-8") from None


def typed_path(folder: Path, text: str) -> Path:
    """As Windows would find it: with either slash, in any letter case, however accents are encoded."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    path = folder
    for part in Path(text.replace("\\", "/")).parts:
        is_missing = not (path / part).exists() and path.is_dir()
        alike = [each for each in path.iterdir() if key(each.name) == key(part)] if is_missing else []
        path = alike[0] if len(alike) == 1 else path / part
    return path


def require_replaceable_by_model(file: Path) -> None:
    """A slip after `-o` must not cost someone their labels or a video."""
    if file.is_file():
        with file.open("rb") as old:
            start = old.read(200)
        if not start or b'"format"' in start:
            return
    if file.exists():
        raise BetimesError(f"{file} exists and is not a model; give -o another name, such as model.json")


def safe_name(text: str) -> str:
    """For a file or a topic. Different texts get different names."""
    kept = re.sub(r"[^a-z0-9_-]+", "_", text.lower())[:40].strip("_-")
    return (
        text if kept == text else f"{kept}_{hashlib.sha256(ascii(text).encode()).hexdigest()[:6]}".lstrip("_")
    )


def write_text(file: Path, text: str) -> None:
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    scratch = file.with_name(f".{file.name}.part")
    scratch.touch()
    if file.exists():
        shutil.copymode(file, scratch)  # settings may hold passwords
    scratch.write_text(text, encoding="utf-8")
    scratch.replace(file)
