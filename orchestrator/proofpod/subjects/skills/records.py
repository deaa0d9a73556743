"""The JSON that a script expects, going by its own samples and by the keys that it reads."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from proofpod.model.base import Json, JsonObject
from proofpod.subjects.skills.python_source import last_name, literal, tree_of

MAX_KEYS = 150
MAX_DEPTH = 7
MAX_VALUES = 1200
_BAD_NEWS = re.compile(r"errors?|exception")
_JQ_PLACE = re.compile(r"""\bjq(?: -\w{1,5}){0,5} ["']?\.(\w{1,80}(?:\.\w{1,80}){0,6})(?![\w.[])""")
_OF_TEXT = {"lower", "upper", "strip", "split", "startswith", "endswith", "replace", "title"}
_OF_TABLES = {"get", "items", "keys", "values"}
_NUMERIC = re.compile(
    r"(?i)(^|_)(count|total|amount|price|cost|score|rate|size|width|height|number|num|days|months|weeks|hours|pct|max"
    r"|min|percent|revenue|budget|weight|x|y|age|duration|users|value|index|frames?|radius|fps|t|n)(_|$|\d)"
)


def plain_value(name: str) -> Json:
    """A value for a key or a parameter of which only the name is known."""
    if re.match(r"(has|is)[A-Z_]", name):
        return False
    if re.search(r"(?i)date|time(stamp)?$|_at$", name):
        return "2025-01-15"
    return 3 if _NUMERIC.search(name) else "sample"


class KeysRead:
    """Variables are told apart by name alone, and every table gets every key. That is rough, and mostly enough."""

    def __init__(self, code: str) -> None:
        nodes = list(ast.walk(tree_of(code)))
        self._defaults: dict[str, Json] = {}
        self._holders: defaultdict[str, set[str]] = defaultdict(set)
        self._uses: defaultdict[str, set[str]] = defaultdict(set)
        self._items: defaultdict[str, set[str]] = defaultdict(set)
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._room = 0
        for node in nodes:
            if (key := _key_of(node)) and len(self._defaults) < MAX_KEYS:
                default = literal(node.args[1]) if isinstance(node, ast.Call) and len(node.args) > 1 else None
                self._defaults[key] = self._defaults.get(key) if default is None else default
            self._note(node)

    def record(self, depth: int = 2) -> JsonObject:
        """Down to `depth`, every table has every key. Below, it has those that are read from it."""
        self._room = MAX_VALUES
        return self._table(self.names, depth, ())

    @property
    def names(self) -> list[str]:
        return [key for key in self._defaults if not _BAD_NEWS.fullmatch(key)]

    def _table(self, keys: list[str], depth: int, above: tuple[str, ...]) -> JsonObject:
        self._room -= len(keys)
        return {key: self._value(key, self._below(key, depth, above)) for key in keys}

    def _below(self, key: str, depth: int, above: tuple[str, ...]) -> JsonObject:
        if self._kind(key) not in ("table", "list") or key in above or len(above) >= MAX_DEPTH:
            return {}
        holders = {*self._labels(key), *(item for label in self._labels(key) for item in self._items[label])}
        own = [name for name in self.names if any(name in self._children[holder] for holder in holders)]
        keys = self.names if depth > 1 and self._room > MAX_VALUES // 2 else own
        return self._table(keys, depth - 1, (*above, key)) if self._room > 0 else {}

    def _note(self, node: ast.AST) -> None:
        if key := _key_of(node):
            table = (
                node.value if isinstance(node, ast.Subscript) else getattr(getattr(node, "func", None), "value", node)
            )
            self._children[_label(table)].add(key)
        if isinstance(node, ast.Assign) and (key := _key_of(_first_choice(node.value))):
            self._holders[key].add(last_name(node.targets[0]))
        elif isinstance(node, ast.For | ast.comprehension):
            self._uses[_label(node.iter)].add("list")
            self._items[_label(node.iter)].add(last_name(node.target))
        elif isinstance(node, ast.Attribute) and node.attr in _OF_TEXT | _OF_TABLES:
            self._uses[_label(node.value)].add("text" if node.attr in _OF_TEXT else "table")
        elif isinstance(node, ast.Subscript) and _key_of(node):
            self._uses[_label(node.value)].add("table")
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div | ast.Sub):
            self._note_numbers(node.left, node.right)
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.Gt | ast.LtE | ast.GtE):
            self._note_numbers(node.left, *node.comparators)
        elif isinstance(node, ast.BoolOp) and isinstance(node.values[-1], ast.List | ast.Dict):
            self._uses[_label(node)].add("list" if isinstance(node.values[-1], ast.List) else "table")
        elif isinstance(node, ast.FormattedValue) and node.format_spec:
            if any(str(literal(part)).endswith((",", "f", "%")) for part in getattr(node.format_spec, "values", [])):
                self._note_numbers(node.value)
        elif isinstance(node, ast.Call) and last_name(node) in ("int", "float", "round", "abs", "sum"):
            self._note_numbers(*(getattr(each, "elt", each) for each in node.args[:1]))

    def _note_numbers(self, *nodes: ast.AST) -> None:
        for node in nodes:
            self._uses[_label(node)].add("number")

    def _labels(self, key: str) -> set[str]:
        return {key, *self._holders[key]} - {""}

    def _kind(self, key: str) -> str:
        by_default = {dict: "table", list: "list", int: "number", float: "number", bool: "switch", str: "text"}
        uses = {use for label in self._labels(key) for use in self._uses[label]}
        seen = next((kind for kind in ("table", "list", "number", "text") if kind in uses), "")
        return by_default.get(type(self._defaults[key]), seen)

    def _value(self, key: str, inner: JsonObject) -> Json:
        default, kind = self._defaults[key], self._kind(key)
        if kind == "table":
            return inner
        if kind == "list":
            items = {item for label in self._labels(key) for item in self._items[label]}
            if items and not any("table" in self._uses[item] for item in items):
                return ["sample"]
            return [inner] if inner else []
        if kind == "switch" or (default and isinstance(default, str | int | float)):
            return default
        guess = plain_value(key)
        return {"number": 3, "text": guess if isinstance(guess, str) else "sample"}.get(kind, guess)


def _key_of(node: ast.AST) -> str:
    key = None
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        key = node.slice
    elif isinstance(node, ast.Call) and last_name(node) == "get" and node.args:
        key = node.args[0]
    return key.value[:80] if isinstance(key, ast.Constant) and isinstance(key.value, str) else ""


def _first_choice(node: ast.AST) -> ast.AST:
    """The `a` of `a or []`."""
    return node.values[0] if isinstance(node, ast.BoolOp) else node


def _label(node: ast.AST) -> str:
    node = _first_choice(node)
    return _key_of(node) or ("" if isinstance(node, ast.Call) else last_name(node))


def record_for_jq(code: str) -> JsonObject:
    """A value at each place that a shell script's filters read, as in `jq -r '.order.item'`."""
    record: JsonObject = {}
    for place in sorted(_JQ_PLACE.findall(code)[:MAX_KEYS], key=len):
        *parents, key = place.split(".")
        table = record
        for parent in parents:
            inner = table.get(parent)
            table[parent] = inner = inner if isinstance(inner, dict) else {}
            table = inner
        table[key] = plain_value(key)
    return record


def samples_in_code(code: str) -> Iterator[Json]:
    """The tables that it calls samples, and the JSON in its help."""
    for node in ast.walk(tree_of(code)):
        name = node.name if isinstance(node, ast.FunctionDef) else ""
        name = last_name(node.targets[0]) if isinstance(node, ast.Assign) else name
        name = last_name(node.target) if isinstance(node, ast.AnnAssign) else name
        if re.search(r"(?i)sample|example|demo|template", name):
            tables = (literal(each) for each in ast.walk(node) if isinstance(each, ast.Dict | ast.List))
            with suppress(StopIteration, TypeError, ValueError):
                yield json.loads(json.dumps(next(filter(None, tables))))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from samples_in_text(node.value)


def samples_in_text(text: str) -> Iterator[Json]:
    end = 0
    for start in list(re.finditer(r'(?m)^[ \t]*(?=\{\s*"|\[\s*\{)', text))[:200]:
        if start.end() >= end:
            with suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(text, start.end())
                yield value


def fit(sample: Json, code: str) -> float:
    """How likely the code is to take it: it should ask for the sample's keys, and for the outermost above all."""
    first = sample[0] if isinstance(sample, list) and sample else sample
    if not isinstance(first, dict) or not first:
        return 0
    asked = set(re.findall(r"""(?:\[|\.get\(|\.)["']?(\w+)""", code))
    every = set(re.findall(r'"(\w+)":', json.dumps(sample)))
    outermost = len(asked.intersection(first)) / len(first)
    return outermost * outermost * len(asked & every)
