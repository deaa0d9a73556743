"""Builds values from a JSON Schema. The schema is the subject's, so it may be cyclic, huge or nonsense."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from proofpod.model.base import Json, JsonObject
from proofpod.model.mcp_http import as_list, as_object

Location = tuple[str | int, ...]
# In a location: the key of a map's one entry, and that entry's value.
KEY, ENTRY = "(key)", "(value)"
MAX_DEPTH = 7
MAX_ITEMS = 8
MAX_NODES = 2000


@dataclass(frozen=True)
class Leaf:
    location: Location
    schema: JsonObject
    type: str

    @property
    def name(self) -> str:
        """The nearest property name."""
        return next((part for part in reversed(self.location) if isinstance(part, str) and part[:1] != "("), "")

    @property
    def dotted(self) -> str:
        return ".".join(part for part in self.location if isinstance(part, str))

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or "")


@dataclass
class Builder:
    root: JsonObject
    value_of: Callable[[Leaf], Json]
    # Optional places to fill. Required ones always are.
    include: frozenset[Location] = frozenset()
    everything: bool = False
    # Which branch of each anyOf or oneOf to take.
    branch: int = 0
    leaves: list[Leaf] = field(default_factory=list)
    _nodes: int = 0

    def build(self) -> JsonObject:
        self._wanted = {location[:length] for location in self.include for length in range(1, len(location) + 1)}
        value = self._build({"type": "object", **self.root}, ())
        return value if isinstance(value, dict) else {}

    def _build(self, raw: Json, location: Location) -> Json:
        self._nodes += 1
        schema = self._flatten(raw)
        kind = _type_of(schema)
        if len(location) > MAX_DEPTH or self._nodes > MAX_NODES:
            return {"object": {}, "array": []}.get(kind, "")
        if kind == "object" and "const" not in schema:
            return dict(self._entries(schema, location))
        if kind == "array" and "const" not in schema:
            return self._items(schema, location)
        self.leaves.append(leaf := Leaf(location, schema, kind))
        return self.value_of(leaf)

    def _entries(self, schema: JsonObject, location: Location) -> Iterator[tuple[str, Json]]:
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
            yield name, self._build(properties.get(name), (*location, name))
        if location and not properties and not required and schema.get("additionalProperties") is not False:
            about = {"description": schema.get("description")}
            key = self._build({**as_object(schema.get("propertyNames")), "type": "string"}, (*location, KEY))
            values = next(iter(as_object(schema.get("patternProperties")).values()), schema.get("additionalProperties"))
            yield str(key), self._build({**about, **as_object(values)}, (*location, ENTRY))

    def _items(self, schema: JsonObject, location: Location) -> list[Json]:
        positional = as_list(schema.get("prefixItems")) or as_list(schema.get("items"))
        item = {"description": schema.get("description"), **as_object(schema.get("items"))}
        schemas = positional or [item] * max(1, min(whole(schema, "minItems"), MAX_ITEMS))
        return [self._build(each, (*location, index)) for index, each in enumerate(schemas[:MAX_ITEMS])]

    def _flatten(self, raw: Json, depth: int = 0) -> JsonObject:
        """Resolves local references, merges allOf, and picks one branch of anyOf and oneOf."""
        schema = dict(as_object(raw))
        self._nodes += bool(depth)
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            return schema
        parts = [self._referenced(schema.pop("$ref", None)), *as_list(schema.pop("allOf", None))]
        for keyword in ("anyOf", "oneOf"):
            options = [each for each in as_list(schema.pop(keyword, None)) if as_object(each).get("type") != "null"]
            if options:
                options.sort(key=lambda each: as_object(each).get("type") != "string")
                parts.append(options[self.branch % len(options)])
        for part in (self._flatten(part, depth + 1) for part in parts if part):
            properties = {**as_object(schema.get("properties")), **as_object(part.get("properties"))}
            required = [*as_list(schema.get("required")), *as_list(part.get("required"))]
            schema = {**part, **{key: value for key, value in schema.items() if value is not None}}
            if properties or required:
                schema |= {"properties": properties, "required": required}
        return schema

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
    builder = Builder(schema, lambda leaf: "", everything=True, branch=branch)
    builder.build()
    return builder.leaves


def whole(schema: JsonObject, keyword: str, default: int = 0) -> int:
    value = schema.get(keyword)
    return value if isinstance(value, int) and value >= 0 else default


def _type_of(schema: JsonObject) -> str:
    declared = schema.get("type")
    for name in declared if isinstance(declared, list) else [declared]:
        if isinstance(name, str) and name != "null":
            return name
    return "object" if schema.get("properties") else "array" if "items" in schema else "string"
