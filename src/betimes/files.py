"""Read the text files that users give, and write theirs without losing the old one."""

import hashlib
import re
import shutil
from pathlib import Path

from betimes.types import BetimesError


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BetimesError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BetimesError(f"{file}: not UTF-8 text; save it as UTF-8") from None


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
