"""Compile the text of a condition. Python's parser reads it; nothing in it is ever run as Python."""

import ast
import math
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core import limits
from betimes.core.types import Sort
from betimes.engine.rules import logic, timing
from betimes.engine.rules.truth import FALSE, Condition, Moment, Number, Phrase, Truth
from betimes.engine.rules.vocabulary import BODY_CUES, WORDS
from betimes.features.body.landing import LANDING
from betimes.features.body.parts import ramp
from betimes.features.scene_state import SceneState
from betimes.features.stream import SCENE
from betimes.fuzzy import FuzzyNumber

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_FORMS = {
    "held": "held(condition, seconds)",
    "recently": "recently(condition, seconds)",
    "times": "times(condition, count, seconds)",
    "ramp": "ramp(cue, value at 0, value at 1)",
    "mean": "mean(2 * condition, condition, ...)",
} | {name: f"{name}(condition, condition, within=10, slack=0.3)" for name in timing.RELATIONS}
_SOFTNESS = 0.1  # a comparison fades out over this share of its number


class RuleError(Exception):
    """A condition's text has a mistake."""


@dataclass
class Needs:
    """This collects what a rule needs from perception, the settings and other kinds."""

    kinds: set[str] = field(default_factory=set)
    cue_sets: set[str] = field(default_factory=set)
    places: set[tuple[str, str]] = field(default_factory=set)  # what sort of place, and its name or kind
    optional_places: set[str] = field(default_factory=set)  # it asks whether they are there
    sorts: set[Sort] = field(default_factory=set)
    motion_baseline: bool = False
    stays: bool = False


@dataclass
class Compiler:
    """The compiler turns a condition's text into a function of the present moment."""

    roles: dict[str, Sort]
    settings: dict[str, float]
    terms: dict[str, FuzzyNumber]
    kinds: Collection[str]  # the learned actions and rules that may be named
    needs: Needs = field(default_factory=Needs)
    mistakes: list[str] = field(default_factory=list)

    def compile(self, text: str) -> Condition:
        """Mistakes are gathered, not raised. What is returned after one must not be run."""
        try:
            if len(text) > limits.RULE_CHARACTERS:
                raise RecursionError
            tree = ast.parse(" ".join(text.split()), mode="eval").body
            if _depth(tree) > limits.RULE_NESTING:
                raise RecursionError
            return self._condition(tree)
        except (SyntaxError, ValueError) as error:
            self.mistakes.append(f"cannot read {text!r}: {getattr(error, 'msg', error)}")
        except (RecursionError, MemoryError):
            most = f"{limits.RULE_CHARACTERS} characters and {limits.RULE_NESTING} levels of nesting"
            self.mistakes.append(f"this condition is too long; the limit is {most}. Split it into rules")
        return lambda _: FALSE

    def _condition(self, node: ast.expr) -> Condition:
        try:
            return self._checked_condition(node)
        except RuleError as error:
            self.mistakes.append(str(error))
            return lambda _: FALSE

    def _checked_condition(self, node: ast.expr) -> Condition:
        match node:
            case ast.BoolOp(ast.And(), values):
                return logic.all_of([*map(self._condition, values)], [*map(_keeps_time, values)])
            case ast.BoolOp(ast.Or(), values):
                return logic.any_of([*map(self._condition, values)])
            case ast.UnaryOp(ast.Not(), operand):
                return logic.negation(self._condition(operand), _denial(operand) or ast.unparse(node))
            case ast.Compare(left, [ast.IsNot() | ast.NotIn() as op], right):
                positive = ast.Compare(left, [ast.Is() if isinstance(op, ast.IsNot) else ast.In()], right)
                return logic.negation(self._condition(positive), ast.unparse(node))
            case ast.Compare(left, [ast.In()], [place]):
                return self._condition(ast.Call(ast.Name("inside"), [left, place], []))
            case ast.Compare(ast.Call(ast.Name(cue)) as call, [ast.Is()], [ast.Name(term)]):
                number, terms = self._cue(call), (WORDS[cue].terms if cue in WORDS else {}) | self.terms
                if term not in terms:
                    raise RuleError(unknown(f"term of {cue}", term, terms))
                return logic.graded(
                    number, _grade(terms[term]), self._saying(call, f"is {term.replace('_', ' ')}")
                )
            case ast.Compare(
                ast.Call() as call, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE() as op], [right]
            ):
                bound, sign = self._constant(right), 1 if isinstance(op, ast.Gt | ast.GtE) else -1
                soft = max(_SOFTNESS * abs(bound), 1e-6)
                shift = 1e-6 if isinstance(op, ast.Gt | ast.Lt) and not bound else 0.0
                return logic.graded(
                    self._cue(call), lambda x: ramp(sign * (x - bound) - shift, -soft, 0), self._saying(call)
                )
            case ast.Call(ast.Attribute(ast.Name(name), "early"), people):
                return self._kind(name, people, "early")
            case ast.Call(ast.Name(name)) if name in _FORMS:
                return self._function(name, node)
            case ast.Call(ast.Name(name)) if name in WORDS and WORDS[name].true_as:
                return logic.graded(self._cue(node), float, self._saying(node))
            case ast.Call(ast.Name(name), people) if name not in WORDS and name not in BODY_CUES:
                return self._kind(name, people, "confirmed")
        raise RuleError(
            f"{ast.unparse(node)!r} is not a condition; write one such as speed(person) is running"
        )

    def _function(self, name: str, call: ast.Call) -> Condition:
        options = {keyword.arg: self._constant(keyword.value) for keyword in call.keywords}
        match name, call.args:
            case (("held" | "recently"), [part, seconds]) if not options:
                return getattr(timing, name)(self._condition(part), self._positive(seconds))
            case "times", [part, count, seconds] if not options and self._positive(count) in range(1, 1000):
                return timing.times(
                    self._condition(part), int(self._positive(count)), self._positive(seconds)
                )
            case "ramp", [ast.Call() as cue, low, high] if not options and self._constant(
                low
            ) != self._constant(high):
                ends = self._constant(low), self._constant(high)
                return logic.graded(self._cue(cue), lambda x: ramp(x, *ends), self._saying(cue))
            case "mean", [_, *_] if not options:
                weighted = [
                    (self._positive(a.left), a.right)
                    if isinstance(a, ast.BinOp) and isinstance(a.op, ast.Mult)
                    else (1.0, a)
                    for a in call.args
                ]
                return logic.mean_of(
                    [self._condition(part) for _, part in weighted], [weight for weight, _ in weighted]
                )
            case _, [first, second] if name in timing.RELATIONS and options.keys() <= {"within", "slack"}:
                within, slack = options.get("within", 10.0), max(options.get("slack", 0.3), 1e-3)
                return timing.relation(name, self._condition(first), self._condition(second), within, slack)
        raise RuleError(f"write {_FORMS[name]}, not {ast.unparse(call)}")

    def _kind(self, name: str, people: list[ast.expr], stage: str) -> Condition:
        spelled = {kind.replace("-", "_").replace(" ", "_"): kind for kind in self.kinds}
        if name not in spelled:
            raise RuleError(unknown("cue, action or rule", name, [*spelled, *WORDS, *_FORMS]))
        kind, roles = spelled[name], [self._role(person) for person in people]
        self.needs.kinds.add(kind)

        def condition(moment: Moment) -> Truth:
            subject, *others = [moment.cast[role] for role in roles] or [SCENE]
            evidence = moment.evidence[kind].get(subject)
            if not evidence or not set(others) <= set(evidence.others):
                return FALSE
            degree = getattr(evidence, stage)
            on_the_way = max(evidence.early, degree, key=lambda each: each.membership)
            told = degree if degree.membership >= 0.5 else on_the_way
            return Truth(
                degree.membership,
                on_the_way.membership,
                (told.why,),
                evidence.others if told.membership >= 0.25 else (),
            )

        return condition

    def _cue(self, call: ast.Call) -> Number:
        name = ast.unparse(call.func)
        if name not in WORDS and name not in BODY_CUES:
            raise RuleError(unknown("cue", name, [*WORDS, *BODY_CUES]))
        people, sort = (WORDS[name].roles, WORDS[name].place) if name in WORDS else (1, "")
        if len(call.args) != people + bool(sort) or call.keywords:
            wanted = ["role"] * people + ([f'"{sort}"'] if sort else [])
            raise RuleError(f"write {name}({', '.join(wanted)}), not {ast.unparse(call)}")
        roles, places = (
            [self._role(a) for a in call.args[:people]],
            [self._place(a, sort) for a in call.args[people:]],
        )
        self._require_sort(name, call.args[:people])
        if name == "has_zone":
            self.needs.optional_places.update(places)
        if name in WORDS:
            measure = WORDS[name].measure
            self.needs.motion_baseline |= WORDS[name].needs_motion_baseline
            self.needs.stays |= WORDS[name].needs_stays
            if WORDS[name].needs_bodies:
                self.needs.cue_sets.add(LANDING.name)
            match roles:  # spelled out, since a crowd asks thousands of times a second
                case [one]:
                    return lambda moment: measure(moment.scene, moment.cast[one], *places)
                case [one, other]:
                    return lambda moment: measure(moment.scene, moment.cast[one], moment.cast[other], *places)
            return lambda moment: measure(moment.scene, *places)
        cue_set, position = BODY_CUES[name].name, BODY_CUES[name].names.index(name)
        self.needs.cue_sets.add(cue_set)

        def number(moment: Moment) -> float:
            measurement = moment.measurements[cue_set].get(moment.cast[roles[0]])
            return float(measurement.values[position]) if measurement else math.nan

        return number

    def _require_sort(self, cue: str, roles: list[ast.expr]) -> None:
        if sort := WORDS[cue].of if cue in WORDS else "person":
            self.needs.sorts.add(sort)
            for role in map(ast.unparse, roles):
                if self.roles[role] != sort:
                    raise RuleError(
                        f'{cue} is not for a {self.roles[role]}; write roles = {{ {role} = "{sort}" }}'
                    )

    def _saying(self, call: ast.Call, verdict: str = "") -> Callable[[Moment, float], Phrase]:
        name, word = ast.unparse(call.func), WORDS.get(ast.unparse(call.func))
        roles = [argument.id for argument in call.args if isinstance(argument, ast.Name)]
        asked = [
            plain_name(str(argument.value)) for argument in call.args if isinstance(argument, ast.Constant)
        ]

        def in_words(value: float, places: list[str], scene: SceneState) -> str:
            if word and (words := word.true_as or word.said):
                return words.format(*roles, *places, value=value, scene=scene)
            what = " ".join(
                [name.replace("_", " "), *places, *(["of", " and ".join(roles)] if roles else [])]
            )
            return f"{what} {verdict or f'is {value:.1f}'}"

        def say(moment: Moment, value: float) -> Phrase:
            if not (asked or (word and word.said)):  # nothing in its words changes with the scene
                return partial(in_words, value, [], moment.scene)
            mover = moment.scene.movers[moment.cast[list(self.roles).index(roles[0])]] if roles else None
            places = [moment.scene.places.name_of(mover, place) if mover else place for place in asked]
            return in_words(value, places, moment.scene)

        return say

    def _role(self, node: ast.expr) -> int:
        if (name := ast.unparse(node)) not in self.roles:
            raise RuleError(unknown("role", name, self.roles))
        return list(self.roles).index(name)

    def _place(self, node: ast.expr, sort: str) -> str:
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            raise RuleError(f"put the name of the {sort} in quotes: {ast.unparse(node)!r}")
        self.needs.places.add((sort, plain_name(node.value)))
        return plain_name(node.value)

    def _positive(self, node: ast.expr) -> float:
        if not (value := self._constant(node)) > 0:
            raise RuleError(f"{ast.unparse(node)} must be above 0")
        return value

    def _constant(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as value) if abs(value) < 1e12:
                return float(value)
            case ast.UnaryOp(ast.USub(), operand):
                return -self._constant(operand)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                if self._constant(right) or not isinstance(op, ast.Div):
                    return _ARITHMETIC[type(op)](self._constant(left), self._constant(right))
            case ast.Name(name):
                if name not in self.settings:
                    raise RuleError(unknown("setting", name, self.settings))
                return self.settings[name]
        raise RuleError(f"{ast.unparse(node)!r} is not a number")


def _denial(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Name(name), given) if name in WORDS:
            words = WORDS[name].false_as
            return words.format(*map(ast.unparse, given)) if len(given) == words.count("{}") else ""
    return ""


def _keeps_time(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Name) and each.id in timing.NAMES for each in ast.walk(node))


def _depth(node: ast.AST) -> int:
    return 1 + max(map(_depth, ast.iter_child_nodes(node)), default=0)


def _grade(term: FuzzyNumber) -> Callable[[float], float]:
    """The term for one value, without the cost of an array."""

    def grade(value: float) -> float:
        if term.a <= value <= term.b:
            return 1.0
        beyond, spread = (term.a - value, term.alpha) if value < term.a else (value - term.b, term.beta)
        return 1 - beyond / spread if beyond < spread else 0.0

    return grade
