"""This edits a settings file as a document, so that its comments and its spelling are kept."""

import re
import threading
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import Any

import tomlkit

from betimes.config.fields import plain_name
from betimes.core.errors import BetimesError
from betimes.core.files import write_text
from betimes.service.reloading import Prepared
from betimes.service.watch import Service

_editing = threading.Lock()
_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^"'#])*(#.*)""")


@contextmanager
def editing(service: Service) -> Iterator[Any]:
    """Yield the settings' document. If what is made of it is sound, save it and put it to use."""
    if not service.watches:
        raise BetimesError("the settings can be changed here only while `betimes watch` runs")
    with _editing:
        setup = service.setup
        file, text = setup.settings_file, setup.settings_text()
        setup.checked(text)  # it may have been edited since it was taken up
        yield (document := tomlkit.parse(text))
        edited = with_comments_of(text, tomlkit.dumps(document))
        if tomllib.loads(edited) != document.unwrap():
            raise BetimesError(
                f"{file.name} is laid out in a way that cannot be changed here; edit it by hand"
            )
        try:
            Prepared.of(setup.again(edited))
        except BetimesError as error:
            raise BetimesError("; ".join(line.removeprefix(f"{file}: ") for line in error.args)) from None
        try:
            if not file.exists():
                file.touch(0o600)
            write_text(file, edited)
        except OSError as error:
            raise BetimesError(f"{file.name} cannot be written: {error.strerror}") from None
        service.reload()


def with_comments_of(old: str, new: str) -> str:
    """Put back the comments that went with whatever was removed, since they may speak of what follows."""
    before, after = old.splitlines(), new.splitlines()
    lost = Counter(map(_comment_in, before)) - Counter(map(_comment_in, after))
    lines = []
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        for comment in map(_comment_in, before[start:end] if change != "equal" else ()):
            if comment and lost[comment] > 0:
                lost[comment] -= 1
                lines.append(comment)
        lines += after[new_start:new_end]
    return "\n".join([*lines, ""])


def _comment_in(line: str) -> str:
    return found[1] if (found := _COMMENT.fullmatch(line)) else ""


def key_in(table: Any, name: str) -> str:
    """Return a key as the file spells it."""
    return next((key for key in table if key.lower() == name), name)


def value_in(table: Any, name: str, default: Any = None) -> Any:
    return table.get(key_in(table, name), default)


def section_in(table: Any, name: str) -> Any:
    """Return an inner table, which is added if it is not there."""
    if key_in(table, name) not in table:
        table[name] = tomlkit.inline_table()
    return table[key_in(table, name)]


def put(table: Any, values: Mapping[str, Any]) -> None:
    """Set the keys whose values differ. None removes a key."""
    for name, value in values.items():
        if value is None:
            table.pop(key_in(table, name), None)
        elif value != value_in(table, name):
            table[key_in(table, name)] = value


def entry_in(table: Any, list_name: str, name: str, unnamed: str = "") -> Any:
    """Return the entry of that name in a list of tables. With no name, an output goes by its type."""
    for entry in value_in(table, list_name, ()):
        if plain_name(value_in(entry, "name", unnamed or value_in(entry, "type", ""))) == plain_name(name):
            return entry
    raise BetimesError(f"{name!r} is not among the {list_name} in the settings; they may have been changed")


def add_entry(table: Any, list_name: str, values: Mapping[str, Any]) -> Any:
    if not value_in(table, list_name):
        table.pop(key_in(table, list_name), None)
        table[list_name] = tomlkit.array() if isinstance(table, tomlkit.items.InlineTable) else tomlkit.aot()
    entries = value_in(table, list_name)
    entry = tomlkit.table() if isinstance(entries, tomlkit.items.AoT) else tomlkit.inline_table()
    put(entry, values)
    entries.append(entry)
    return entries[-1]


def remove_entry(table: Any, list_name: str, entry: Any) -> None:
    entries = value_in(table, list_name)
    del entries[list(entries).index(entry)]
    if not entries:
        del table[key_in(table, list_name)]
