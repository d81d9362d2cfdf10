"""Betimes says that a fall or another sudden event has begun, before it is over, and why."""

from importlib import import_module
from typing import TYPE_CHECKING

from betimes.core.errors import BetimesError, InputError

if TYPE_CHECKING:
    from betimes import fuzzy
    from betimes.api.analysis import Analysis
    from betimes.api.files import analyse, scan
    from betimes.api.stream import Stream
    from betimes.api.teaching import describe, evaluate, learn_rule, train
    from betimes.core.types import Alert

__all__ = [
    "Alert",
    "Analysis",
    "BetimesError",
    "InputError",
    "Stream",
    "analyse",
    "describe",
    "evaluate",
    "fuzzy",
    "learn_rule",
    "scan",
    "train",
]
_MODULE_OF = {
    "Alert": "core.types",
    "Analysis": "api.analysis",
    "Stream": "api.stream",
    **dict.fromkeys(("analyse", "scan"), "api.files"),
    **dict.fromkeys(("describe", "evaluate", "learn_rule", "train"), "api.teaching"),
}


def __getattr__(name: str) -> object:
    """Load each name when it is first used, so that `betimes --help` waits for none of them."""
    if name == "fuzzy":
        return import_module("betimes.fuzzy")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'betimes' has no attribute {name!r}")
    return getattr(import_module(f"betimes.{_MODULE_OF[name]}"), name)
