"""Evidence is what speaks for one kind of event in one subject, at one frame."""

from typing import NamedTuple, Protocol

from betimes.features.stream import Subject


class Degree(Protocol):
    """A degree is a membership that can explain itself."""

    @property
    def membership(self) -> float: ...

    @property
    def source(self) -> str:
        """Name the table or the rule that it came from."""

    def why(self) -> str: ...

    def stands_alone(self) -> bool:
        """Say whether it may open an incident whose start was missed."""


class Evidence(NamedTuple):
    """Evidence holds the degrees to which an event has begun and happened, and any gate that blocked them."""

    early: Degree
    confirmed: Degree
    others: tuple[int, ...] = ()  # whom the subject is doing it to
    blocked_by: str = ""

    @property
    def source(self) -> str:
        """Name the source of the higher of its two degrees."""
        return max(self.confirmed, self.early, key=lambda degree: degree.membership).source

    def strength(self) -> float:
        return 2 * self.confirmed.membership + self.early.membership


class _Nothing:
    membership, source = 0.0, ""

    def why(self) -> str:
        return "nothing speaks for it"

    def stands_alone(self) -> bool:
        return False


NO_EVIDENCE = Evidence(_Nothing(), _Nothing())


def combined(first: dict[Subject, Evidence], second: dict[Subject, Evidence]) -> dict[Subject, Evidence]:
    """Return the stronger of what two sources say of each subject."""
    if not first or not second:
        return first or second
    return first | {
        subject: _joined(first[subject], found) if subject in first else found
        for subject, found in second.items()
    }


def _joined(a: Evidence, b: Evidence) -> Evidence:
    # Stage by stage, or one's clear start would hide the other's confirmation.
    return Evidence(
        a.early if a.early.membership >= b.early.membership else b.early,
        a.confirmed if a.confirmed.membership >= b.confirmed.membership else b.confirmed,
        a.others if a.strength() >= b.strength() else b.others,
        a.blocked_by or b.blocked_by,
    )
