"""This reads weekly hours, such as "mon-fri 18:00-07:00"."""

import re
from dataclasses import dataclass
from datetime import datetime

_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_DAY_MINUTES = 24 * 60
_FORM = re.compile(r"(?P<days>[a-z][a-z ,-]*)?(?:(?P<start>\d\d?[:.]\d\d) ?- ?(?P<end>\d\d?[:.]\d\d))?")


@dataclass(frozen=True)
class Hours:
    """A span that passes midnight belongs to the day on which it starts."""

    days: frozenset[int]
    start: int  # minutes
    length: int

    @classmethod
    def parse(cls, text: str) -> "Hours":
        found = _FORM.fullmatch(" ".join(text.lower().replace("–", "-").split()))
        if not found or not found[0]:
            raise ValueError(f'{text!r} is not like "mon-fri 18:00-07:00", "sat,sun" or "22:00-06:00"')
        days: set[int] = set()
        for span in (found["days"] or "mon-sun").split(","):
            first, _, last = span.partition("-")
            start, end = _day(first), _day(last or first)
            days.update((start + offset) % 7 for offset in range((end - start) % 7 + 1))
        start, end = _minutes(found["start"] or "0:00"), _minutes(found["end"] or "24:00")
        return cls(frozenset(days), start, (end - start) % _DAY_MINUTES or _DAY_MINUTES)

    def __contains__(self, moment: datetime) -> bool:
        days_back, into = divmod(moment.hour * 60 + moment.minute - self.start, _DAY_MINUTES)
        return (moment.weekday() + days_back) % 7 in self.days and into < self.length


def _day(word: str) -> int:
    word = word.strip()
    for number, day in enumerate(_DAYS):
        if len(word) >= 3 and day.startswith(word):
            return number
    raise ValueError(f"{word!r} is not a day; write mon, tue, wed, thu, fri, sat or sun")


def _minutes(clock: str) -> int:
    hours, minutes = map(int, re.split("[:.]", clock))
    if minutes > 59 or hours * 60 + minutes > _DAY_MINUTES:
        raise ValueError(f"{clock} is not a time of day")
    return hours * 60 + minutes
