"""Parse the arguments of a tool call, and convert them to the types that the tool declares."""

import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...base.records import Json
from ...base.text import storable
from .lenient_json import MAX_DEPTH, Unfinished, Unreadable, WrittenFloat, objects, parse

MAX_CHARACTERS = 2_000_000

_FENCE = re.compile(r"```(?:[\w-]*[ \t]*\r?\n|json)?(.*)```", re.DOTALL)
_NAMED = re.compile(r"""["'“]?(\w+)["'”]?\s*[:：=]""")
_MORE_KEYS = re.compile(r"""\s*[,，]\s*["'“]\w+["'”]\s*[:：]""")
_WITH_THOUSANDS_COMMAS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_NUMERAL = re.compile(r"[+-]?(\d{1,300}(\.\d*)?|\.\d+)([eE][+-]?\d)?", re.ASCII)
_WRAPPERS = ("arguments", "parameters", "properties", "action_input", "args", "input")
_TYPES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    bool: ("boolean",),
    int: ("integer", "number"),
    WrittenFloat: ("number",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}


@dataclass(frozen=True)
class Arguments:
    values: Json | None  # None if unreadable or cut off
    problem: str = ""  # for the model. A call with a problem must not run, even with values
    dropped: tuple[str, ...] = ()
    repaired: bool = False


def read_arguments(raw: str, schema: Json | None, cut_off: bool = False) -> Arguments:
    """Read `raw` for a tool with this JSON Schema, or for an unknown tool if there is none."""
    if cut_off:
        return Arguments(None, "The call was cut off, so it did not run. Send a shorter one.")
    schema = schema or {}
    coercer = _Coercer(schema)
    try:
        if len(raw) > MAX_CHARACTERS:
            raise Unreadable(f"they are longer than {MAX_CHARACTERS} characters")
        values = coercer.coerce(_unwrap(_read(raw, schema), schema), {**schema, "type": "object"})
    except Unreadable as error:
        problem = f"The arguments could not be read: {error}. {_describe_expected(schema)}"
        return Arguments(None, storable(problem))
    problem = ""
    if missing := [name for name in _required(schema) if name not in values]:
        unknown = (
            f" There is no argument {_quote_names(coercer.dropped)}." if coercer.dropped else ""
        )
        problem = (
            f"Required but missing: {_quote_names(missing)}.{unknown} {_describe_expected(schema)}"
        )
    return Arguments(values, problem, tuple(coercer.dropped), _was_repaired(raw, values))


def _read(raw: str, schema: Json, encodings: int = 2) -> Json:
    text = raw.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
    if text in ("", "null", "None", "[]", "()"):
        return {}
    named = _NAMED.match(text)
    if named and named[1] in _properties(schema):
        return dict(parse(f"{{{text}\n}}"))
    if text[0] in "\"'“[":
        try:
            whole = parse(text)
        except Unreadable as error:
            if isinstance(error, Unfinished) or text[0] == "[":
                raise
        else:
            match whole:
                case str() if encodings and whole.strip()[:1] in ("", "{", '"', "`"):
                    return _read(whole, schema, encodings - 1)
                case [dict() as only] if only.keys() & _properties(schema) or not schema:
                    return only
            return _as_only_argument(whole, schema)
    found: Json | None = None
    for each, end in objects(text):
        if (found and each and each != found) or _MORE_KEYS.match(text, end):
            raise Unreadable("there is more than one object, and a call takes one")
        found = found or each
    if found is not None:
        return found
    if text[0] in "{｛`":
        raise Unreadable("they are not a JSON object")
    return _as_only_argument(storable(text), schema)


def _as_only_argument(value: Any, schema: Json) -> Json:
    names = _required(schema) or list(_properties(schema))
    if len(names) != 1:
        raise Unreadable("they are not a JSON object")
    return {names[0]: value}


def _unwrap(values: Json, schema: Json) -> Json:
    """Some models write the whole call where its arguments belong."""
    declared = _properties(schema)
    for name in _WRAPPERS:
        wrapped = isinstance(values.get(name), dict) and name not in declared
        if wrapped and values.keys() <= {name, "name", "action", "type"} - declared.keys():
            return values[name] if declared else values
    return values


class _Coercer:
    """Converts a value where the schema leaves no doubt. The tool validates the result."""

    def __init__(self, root: Json) -> None:
        self.root = root
        self.dropped: list[str] = []

    def coerce(self, value: Any, schema: Any, path: str = "", depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
        options = self.options(schema)
        matching = [each for each in options if _allows(each, value)]
        if not matching:
            for option in options:
                if (converted := _convert(value, option["type"])) is not None:
                    value, matching = converted, [option]
                    break
        # Among several shapes we cannot tell which was meant, so nothing is dropped.
        shape = matching[0] if len(matching) == 1 else {}
        match value:
            case dict():
                return self.coerce_object(value, shape, path, depth + 1)
            case list():
                return [self.coerce(each, shape.get("items"), path, depth + 1) for each in value]
            case WrittenFloat():
                return float(value)
        return value

    def coerce_object(self, values: Json, shape: Json, path: str, depth: int) -> Json:
        declared, others = _properties(shape), shape.get("additionalProperties")
        is_open = "properties" not in shape if others is None else others is not False
        coerced = {}
        for key, value in values.items():
            if key not in declared and not is_open and "patternProperties" not in shape:
                self.dropped.append(path + key)
                continue
            schema = declared.get(key, others)
            if value is None and not any(_allows(each, None) for each in self.options(schema)):
                continue  # a model's way to leave an argument out
            coerced[key] = self.coerce(value, schema, f"{path}{key}.", depth)
        return coerced

    def options(self, schema: Any, max_depth: int = 4) -> list[Json]:
        """Return the schema's alternatives, each with one type or none."""
        if not isinstance(schema, dict) or not max_depth:
            return [{}]
        if isinstance(reference := schema.get("$ref"), str):
            target: Any = self.root
            for part in reference.split("/")[1:]:
                target = target.get(part) if isinstance(target, dict) else None
            return self.options(target, max_depth - 1)
        if isinstance(kinds := schema.get("type"), list):
            return [{**schema, "type": kind} for kind in kinds]
        union = schema.get("anyOf") or schema.get("oneOf")
        if isinstance(union, list) and not kinds:
            return [option for each in union for option in self.options(each, max_depth - 1)]
        return [schema]


def _allows(option: Json, value: Any) -> bool:
    return "type" not in option or option["type"] in _TYPES.get(type(value), ("number",))


def _convert(value: Any, kind: Any) -> Any:
    """Return `value` as that JSON type, or None if it cannot be converted."""
    match kind, value:
        case "string", WrittenFloat():
            return value.text
        case "string", int():
            return json.dumps(value)
        case "integer", float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case (("integer" | "number"), str()):
            digits = unicodedata.normalize("NFKC", value) if _is_full_width(value) else value
            digits = digits.strip()
            digits = digits.replace(",", "") if _WITH_THOUSANDS_COMMAS.fullmatch(digits) else digits
            if _NUMERAL.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
                if digits.lstrip("+-").isdigit():
                    return int(digits)
                return number if kind == "number" else _convert(number, kind)
        case "boolean", str() | int():
            words = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
            return words.get(str(value).strip().lower())
        case (("array" | "object"), str()) if value.lstrip()[:1] in ("[", "{", ""):
            with suppress(Unreadable):
                parsed = parse(value)
                return parsed if _allows({"type": kind}, parsed) else None
        case "array", _ if value is not None:
            return [value]
    return None


def _is_full_width(text: str) -> bool:
    """Return whether NFKC is safe here. On other text it would turn 10² into 102."""
    return all(char.isascii() or "！" <= char <= "～" for char in text)


def _was_repaired(raw: str, values: Json) -> bool:
    if raw.strip() in ("", "null"):
        return False
    try:
        return json.dumps(json.loads(raw)) != json.dumps(values)
    except (ValueError, RecursionError):
        return True


def _properties(schema: Json) -> Json:
    declared = schema.get("properties")
    return declared if isinstance(declared, dict) else {}


def _required(schema: Json) -> list[str]:
    names = schema.get("required")
    return [str(name) for name in names] if isinstance(names, list) else []


def _quote_names(names: list[str]) -> str:
    return ", ".join(f'"{name[:60]}"' for name in names[:20])


def _describe_expected(schema: Json) -> str:
    def describe(name: str, shape: Any) -> str:
        kinds = dict.fromkeys(
            str(each.get("type", "any")) for each in _Coercer(schema).options(shape)
        )
        return f'"{name}": {" or ".join(kinds)}{"" if name in _required(schema) else " (optional)"}'

    if "properties" not in schema:
        return "Expected one JSON object."
    fields = ", ".join(describe(*each) for each in _properties(schema).items())
    return f"Expected one JSON object: {{{fields}}}"
