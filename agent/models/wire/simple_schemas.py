"""Reduce a tool's schema to what every endpoint accepts. Arguments are checked by the full one."""

from typing import Any

from ...base.records import Json
from .json_text import encode

MAX_DEPTH = 6  # a schema may refer to itself
_TYPES = {bool: "boolean", int: "integer", float: "number"}


def simple_schema(schema: Json) -> Json:
    return _simplify(schema, schema, 0)


def _simplify(schema: object, root: Json, depth: int) -> Json:
    if not isinstance(schema, dict) or depth > MAX_DEPTH:
        return {"type": "string"}
    simple = _shape(schema, root, depth + 1)
    if isinstance(description := schema.get("description"), str):
        simple["description"] = " ".join([description, simple.get("description", "")]).strip()
    values = [schema["const"]] if "const" in schema else _listed(schema.get("enum"))
    if values := [each for each in values if each is not None]:
        if "type" not in schema:
            simple["type"] = _TYPES.get(type(values[0]), "string")
        if all(isinstance(each, str) and each for each in values):
            simple["enum"] = values
        else:  # some endpoints allow only words in an enum
            allowed = f"One of: {encode(values).decode()[1:-1]}."
            simple["description"] = f"{simple.get('description', '')} {allowed}".strip()
    return simple


def _shape(schema: Json, root: Json, depth: int) -> Json:
    def simplified(key: str) -> list[Json]:
        listed = (each for each in _listed(schema.get(key)) if each != {"type": "null"})
        return [_simplify(each, root, depth) for each in listed]

    every, either = simplified("allOf"), simplified("anyOf") + simplified("oneOf")
    if isinstance(reference := schema.get("$ref"), str):
        known = root.get("$defs") or root.get("definitions")
        target = known.get(reference.rpartition("/")[2]) if isinstance(known, dict) else None
        every.append(_simplify(target, root, depth))
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    kind = next((each for each in kinds if isinstance(each, str) and each != "null"), "")
    if kind == "array":
        return {"type": "array", "items": _simplify(schema.get("items"), root, depth)}
    if isinstance(declared := schema.get("properties"), dict):
        fields = {name: _simplify(each, root, depth) for name, each in declared.items()}
        every.insert(0, {"properties": fields, "required": _listed(schema.get("required"))})
    if any("properties" in each for each in every + either):
        return _merged(every, either)
    return _first_of(every + either) if every or either else {"type": kind or "string"}


def _merged(every: list[Json], either: list[Json]) -> Json:
    """One object with the properties of all. It requires only what each alternative requires."""
    variants: dict[str, list[Json]] = {}
    for branch in every + either:
        for name, field in branch.get("properties", {}).items():
            variants.setdefault(name, []).append(field)
    required = [
        name
        for name in variants
        if any(name in each.get("required", ()) for each in every)
        or (either and all(name in each.get("required", ()) for each in either))
    ]
    fields = {name: _first_of(each) for name, each in variants.items()}
    return {"type": "object", "properties": fields} | ({"required": required} if required else {})


def _first_of(variants: list[Json]) -> Json:
    """The first variant, widened to the values that the others allow."""
    first = {key: value for key, value in variants[0].items() if key != "enum"}
    if all("enum" in each for each in variants):
        first["enum"] = list(dict.fromkeys(value for each in variants for value in each["enum"]))
    if notes := dict.fromkeys(each["description"] for each in variants if "description" in each):
        first["description"] = " Or: ".join(notes)
    return first


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
