"""Builds values from a JSON Schema. The schema is the subject's, so it may be cyclic, huge or nonsense."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from proofpod.common.mcp_http import as_list, as_object
from proofpod.model.base import Json, JsonObject

SchemaPath = tuple[str | int, ...]
# In a location: the key of a map's one entry, and that entry's value.
KEY, ENTRY = "(key)", "(value)"
# A keyword of our own: the encodings, innermost first, that turn this value into the string that is sent.
ENCODED = "x-proofpod-encoded"
MAX_DEPTH = 12
MAX_RECURSION = 2
MAX_ITEMS = 8
MAX_NODES = 2000
MAX_BRANCHES = 64
_KEY_OF_AN_EXAMPLE = re.compile(r"""\{\s*["']([\w.-]{1,40})["']\s*:""")


@dataclass(frozen=True)
class Within:
    """The branches of unions that a place lies in."""

    # The product of their unions' sizes.
    ways: int = 1
    # The constants that tell each from its alternatives, by dotted name.
    tags: JsonObject = field(default_factory=dict)
    properties: tuple[str, ...] = ()
    # The references that were followed on the way here.
    references: tuple[str, ...] = ()


@dataclass(frozen=True)
class Leaf:
    location: SchemaPath
    schema: JsonObject
    type: str
    within: Within = field(default_factory=Within)

    @property
    def name(self) -> str:
        """The nearest property name."""
        return next((part for part in reversed(self.location) if isinstance(part, str) and part[:1] != "("), "")

    @property
    def dotted(self) -> str:
        return _dotted(self.location)

    @property
    def identity(self) -> str:
        """Equal for the items of one array, and for one place under two ways through unrelated unions."""
        place = [part if isinstance(part, str) else 0 for part in self.location]
        return repr((place, self.within.tags, self.within.properties))

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or "")


@dataclass
class Builder:
    root: JsonObject
    value_of: Callable[[Leaf], Json]
    # Optional places to fill. Required ones always are.
    include: frozenset[SchemaPath] = frozenset()
    everything: bool = False
    # Which branch of each union to take: a number with one digit for each union on the way down.
    branch: int = 0
    leaves: list[Leaf] = field(default_factory=list)
    # How many values of `branch` it takes to see every branch of the unions that were met.
    branches: int = 1
    # Whether a part was past the bounds.
    cut: bool = False
    _nodes: int = 0

    def build(self) -> JsonObject:
        self._wanted = {location[:length] for location in self.include for length in range(1, len(location) + 1)}
        value = self._build({"type": "object", **self.root}, (), Within())
        return value if isinstance(value, dict) else {}

    def _build(self, raw: Json, location: SchemaPath, outer: Within) -> Json:
        value = self._build_plain(raw, location, outer)
        for encoding in as_list(as_object(raw).get(ENCODED))[:MAX_DEPTH]:
            value = {str(encoding): value}
        return value

    def _build_plain(self, raw: Json, location: SchemaPath, outer: Within) -> Json:
        self._nodes += 1
        followed = list(outer.references)
        schema, ways = self._flatten(raw, outer.ways, followed)
        kind, within = _type_of(schema), replace(outer, ways=ways, references=tuple(followed))
        if any(followed.count(reference) > MAX_RECURSION for reference in followed):
            # The code that reads a tree treats its deeper levels alike, so nothing is left out.
            return {"object": {}, "array": []}.get(kind, "")
        self.branches = max(self.branches, ways)
        if len(location) > MAX_DEPTH or self._nodes > MAX_NODES:
            self.cut = True
            return {"object": {}, "array": []}.get(kind, "")
        if kind == "object" and "const" not in schema:
            if ways == outer.ways:
                return dict(self._entries(schema, location, within))
            tags = _tags(schema)
            named = {_dotted((*location, name)): value for name, value in tags.items()}
            properties = (*outer.properties, *as_object(schema.get("properties")))
            within = replace(within, tags=outer.tags | named, properties=properties)
            return dict(self._entries(schema, location, within)) | tags
        if kind == "array" and "const" not in schema:
            return self._items(schema, location, within)
        self.leaves.append(leaf := Leaf(location, schema, kind, within))
        return self.value_of(leaf)

    def _entries(self, schema: JsonObject, location: SchemaPath, within: Within) -> Iterator[tuple[str, Json]]:
        properties = as_object(schema.get("properties"))
        required = dict.fromkeys(name for name in as_list(schema.get("required")) if isinstance(name, str))
        filled = [
            name
            for name in dict.fromkeys([*required, *properties])
            if name in required or self.everything or (*location, name) in self._wanted
        ]
        chosen, missing = set(filled), max(0, whole(schema, "minProperties") - len(filled))
        filled += [name for name in properties if name not in chosen][:missing]
        dependent = as_object(schema.get("dependentRequired"))
        filled += [other for name in filled for other in as_list(dependent.get(name)) if isinstance(other, str)]
        for name in dict.fromkeys(filled):
            yield name, self._build(properties.get(name), (*location, name), within)
        if location and not properties and not required and schema.get("additionalProperties") is not False:
            about = {"description": schema.get("description")}
            shown = _KEY_OF_AN_EXAMPLE.findall(str(schema.get("description")))
            names = {"examples": shown[:1], **as_object(schema.get("propertyNames")), "type": "string"}
            key = self._build(names, (*location, KEY), within)
            values = next(iter(as_object(schema.get("patternProperties")).values()), schema.get("additionalProperties"))
            yield str(key), self._build({**about, **as_object(values)}, (*location, ENTRY), within)

    def _items(self, schema: JsonObject, location: SchemaPath, within: Within) -> list[Json]:
        positional = as_list(schema.get("prefixItems")) or as_list(schema.get("items"))
        item = {"description": schema.get("description"), **as_object(schema.get("items"))}
        schemas = positional or [item] * max(1, min(whole(schema, "minItems"), MAX_ITEMS))
        return [self._build(each, (*location, index), within) for index, each in enumerate(schemas[:MAX_ITEMS])]

    def _flatten(self, raw: Json, ways: int, followed: list[str], depth: int = 0) -> tuple[JsonObject, int]:
        """Resolves local references, merges allOf, and picks one branch of anyOf, oneOf and a list of types."""
        schema = dict(as_object(raw))
        self._nodes += bool(depth)
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            self.cut = True
            return schema, ways
        if isinstance(schema.get("$ref"), str):
            followed.append(schema["$ref"])
        parts = [self._referenced(schema.pop("$ref", None)), *as_list(schema.pop("allOf", None))]
        for options in _take_unions(schema):
            parts.append(options[self.branch // ways % len(options)])
            ways *= len(options)
        for nested in filter(None, parts):
            part, ways = self._flatten(nested, ways, followed, depth + 1)
            properties = {**as_object(schema.get("properties")), **as_object(part.get("properties"))}
            required = [*as_list(schema.get("required")), *as_list(part.get("required"))]
            schema = {**part, **{key: value for key, value in schema.items() if value is not None}}
            if properties or required:
                schema |= {"properties": properties, "required": required}
        return schema, ways

    def _referenced(self, reference: Json) -> Json:
        # A reference to the network is never fetched.
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        target: Json = self.root
        for part in reference.split("/")[1:]:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            target = as_object(target).get(part.replace("~1", "/").replace("~0", "~"))
        return target


def all_leaves(schema: JsonObject, branch: int = 0) -> list[Leaf]:
    return _walk(schema, branch).leaves


def every_branch(schema: JsonObject) -> list[Builder]:
    """A walk of the whole schema for each way through its unions."""
    walks = [_walk(schema, 0)]
    while len(walks) < min(MAX_BRANCHES, max(walk.branches for walk in walks)):
        walks.append(_walk(schema, len(walks)))
    return walks


def is_past_bounds(schema: JsonObject) -> bool:
    return any(walk.cut or walk.branches > MAX_BRANCHES for walk in every_branch(schema))


def _walk(schema: JsonObject, branch: int) -> Builder:
    builder = Builder(schema, lambda leaf: "", everything=True, branch=branch)
    builder.build()
    return builder


def constraints(schema: JsonObject) -> JsonObject:
    """The keywords by which it narrows a string."""
    return {key: schema[key] for key in ("pattern", "format", "maxLength", "minLength") if key in schema}


def whole(schema: JsonObject, keyword: str, default: int = 0) -> int:
    value = schema.get(keyword)
    return value if isinstance(value, int) and value >= 0 else default


def _type_of(schema: JsonObject) -> str:
    if isinstance(declared := schema.get("type"), str) and declared != "null":
        return declared
    if schema.get("properties"):
        return "object"
    return "array" if "items" in schema else "string"


def _take_unions(schema: JsonObject) -> list[list[Json]]:
    """Removes them from the schema, and gives the options of each but for null."""
    unions = [
        sorted(as_list(schema.pop(keyword, None)), key=lambda each: as_object(each).get("type") != "string")
        for keyword in ("anyOf", "oneOf")
    ]
    if isinstance(schema.get("type"), list):
        unions.append([{"type": name} for name in schema.pop("type")])
    unions = [[each for each in union if as_object(each).get("type") != "null"] for union in unions]
    return [_literals_as_one(union) for union in unions if union]


def _literals_as_one(options: list[Json]) -> list[Json]:
    """A union of literal strings is an enum."""
    allowed = [_allowed(as_object(each)) for each in options]
    values = [value for each in allowed for value in each]
    is_enum = len(options) > 1 and all(allowed) and all(isinstance(value, str) for value in values)
    return [{"type": "string", "enum": values}] if is_enum else options


def _allowed(schema: JsonObject) -> list[Json]:
    return [schema["const"]] if "const" in schema else as_list(schema.get("enum"))


def _tags(schema: JsonObject) -> JsonObject:
    """The properties that can have one value only."""
    values = {name: _allowed(as_object(each)) for name, each in as_object(schema.get("properties")).items()}
    return {name: allowed[0] for name, allowed in values.items() if len(allowed) == 1}


def _dotted(location: SchemaPath) -> str:
    return ".".join(part for part in location if isinstance(part, str))
