"""`@tool`, the one way to define a tool, for built-in tools and the user's alike.

The function's signature gives the schema, and its docstring gives the description. An argument is
described with `Annotated`, or under `Args:` in the docstring. Most tools need nothing more.
A built-in tool can add these, which are not part of the public API:

    context: ToolContext         A parameter of this type is filled in by us, not by the model.
    @name.on_commit              Carries out an approved Plan. The tool's function then only
                                 returns that Plan, and changes nothing. See `builtin/notes.py`.
    @name.on_undo                Takes the change back.
    @name.on_prepare             With `on_commit`: decides whether a call needs approval. If it
                                 does not, the tool's function runs. See `builtin/web/fetch_url.py`.
    name.offer_when(condition)   Offers the tool only while the settings meet the condition.
    name.fixed_service = True    Lets a network tool run without approval. See `builtin/weather.py`.
"""

import inspect
import json
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints, overload

from msgspec.structs import replace

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.records import Json
from ..base.text import storable
from ..base.threads import in_thread
from ..config.settings import Settings
from ..models.messages import ToolSpec
from .descriptions import annotated_description, split_docstring
from .plan import Outcome, Plan
from .tool import Kind, Tool, ToolContext

if TYPE_CHECKING:
    from pydantic import BaseModel

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


class FunctionTool(Tool):
    """The tool that `@tool` makes. It can still be called like the function that it wraps."""

    def __init__(
        self,
        function: Function,
        kind: Kind,
        preview: Function | None = None,
        undo: Function | None = None,
    ) -> None:
        self.function, self.name, self.kind = function, function.__name__, kind
        self.fixed_service = False  # the settings choose where its data goes, and not the model
        self._preview, self._undo = preview, undo
        self._on_prepare: Function | None = None
        self._on_commit: Function | None = None
        self._on_undo: Function | None = None
        self._condition: Callable[[Settings], bool] = lambda _: True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def on_prepare(self, function: F) -> F:
        """`function` takes the tool's arguments. It returns a Plan, or None to run at once."""
        self._on_prepare = function
        return function

    def on_commit(self, function: F) -> F:
        """`function(plan, context)` carries out an approved plan, and never sees the arguments."""
        self._on_commit = function
        return function

    def on_undo(self, function: F) -> F:
        """`function(receipt, context)` reverts a commit. The receipt is its Outcome's `undo`."""
        self._on_undo = function
        return function

    def offer_when(self, condition: Callable[[Settings], bool]) -> None:
        self._condition = condition

    @cached_property
    def parameters(self) -> Json:
        """The JSON Schema of the arguments."""
        schema: Json = _without_titles(self._signature.model_json_schema())
        return schema

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self._docstring[0], self.parameters)

    def mark_as_replacement(self) -> None:
        """It has a built-in tool's name, and nothing else of that tool."""
        self.spec = replace(self.spec, replaces_built_in=True)

    def is_set_up(self, settings: Settings) -> bool:
        return self._condition(settings)

    async def prepare(self, arguments: Json, context: ToolContext) -> Plan | None:
        if self.kind == "read" or self.fixed_service:
            return None
        if self._on_commit is None:
            return await self._plan_from_arguments(arguments)
        make_plan = self._on_prepare or self.function
        plan: Plan | None = await self._invoke(make_plan, arguments, context)
        return plan

    async def run(self, arguments: Json, context: ToolContext) -> Outcome:
        return _outcome(await self._invoke(self.function, arguments, context))

    async def commit(self, plan: Plan, context: ToolContext) -> Outcome:
        if _is_default(plan.data) == bool(self._on_commit):
            raise StepglassError(
                tr(
                    "{tool} has been replaced since this call was planned, so nothing was done. "
                    "Ask for it again.",
                    tool=self.name,
                )
            )
        if self._on_commit:
            return _outcome(await _call(self._on_commit, plan, context))
        outcome = await self.run(plan.data["arguments"], context)
        return Outcome(outcome.text, undo=plan.data) if self._undo else outcome

    async def undo(self, receipt: Json, context: ToolContext) -> str:
        if _is_default(receipt) == bool(self._on_undo):
            raise StepglassError(
                tr(
                    "{tool} has been replaced since it did this. To undo it, put the tools folder "
                    "back as it was, and press Reload on the Tools page.",
                    tool=self.name,
                )
            )
        if self._on_undo:
            return as_text(await _call(self._on_undo, receipt, context))
        if self._undo is None:
            return await super().undo(receipt, context)
        result = await _call(self._undo, **self._validate(receipt["arguments"]))
        return tr("Undone.") if result is None else as_text(result)

    async def _plan_from_arguments(self, arguments: Json) -> Plan:
        values = self._validate(arguments)
        from pydantic_core import to_jsonable_python

        return arguments_plan(
            self.name,
            to_jsonable_python(values, fallback=str),
            body=as_text(await _call(self._preview, **values)) if self._preview else "",
            undoable=self._undo is not None,
            data={"arguments": arguments},
        )

    async def _invoke(self, function: Function, arguments: Json, context: ToolContext) -> Any:
        injected = {name: context for name, hint in self._hints.items() if hint is ToolContext}
        return await _call(function, **self._validate(arguments), **injected)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _docstring(self) -> tuple[str, dict[str, str]]:
        names = set(inspect.signature(self.function).parameters)
        return split_docstring(inspect.getdoc(self.function) or "", names)

    def _description_of(self, argument: str) -> str | None:
        annotated = annotated_description(self._hints.get(argument))
        return annotated or self._docstring[1].get(argument) or None

    @cached_property
    def _signature(self) -> "type[BaseModel]":
        from pydantic import ConfigDict, Field, create_model

        # Aliases, because a parameter may be named like an attribute of pydantic's: json, copy.
        fields: dict[str, Any] = {
            f"field_{name}": (
                self._hints.get(name, str),
                Field(
                    ... if each.default is each.empty else each.default,
                    alias=name,
                    description=self._description_of(name),
                ),
            )
            for name, each in inspect.signature(self.function).parameters.items()
            if self._hints.get(name) is not ToolContext
            and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        return create_model(self.name, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)

    def _validate(self, arguments: Json) -> dict[str, Any]:
        from pydantic import ValidationError

        try:
            values = self._signature.model_validate(arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise StepglassError(
                tr(
                    "Wrong arguments for {tool}: {faults}. Expected: {schema}",
                    tool=self.name,
                    faults="; ".join(faults),
                    schema=as_text(self.spec.parameters),
                )
            ) from error
        return {name.removeprefix("field_"): value for name, value in values}


@overload
def tool(function: Function, /) -> FunctionTool: ...
@overload
def tool(
    *, kind: Kind = "write", preview: Function | None = None, undo: Function | None = None
) -> Callable[[Function], FunctionTool]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    kind: Kind = "write",
    preview: Function | None = None,
    undo: Function | None = None,
) -> FunctionTool | Callable[[Function], FunctionTool]:
    """Make a tool of a function, sync or async. Unless `kind` is "read", each call needs approval.

    `preview` and `undo` take the function's own arguments. `preview` returns text for the approval
    dialog and must change nothing; `undo` reverts a finished call.
    """
    if kind not in ("read", "network", "write"):
        raise ValueError(f'kind must be "read", "network" or "write", not {kind!r}')
    if function is None:
        return lambda function: FunctionTool(function, kind, preview, undo)
    return FunctionTool(function, kind, preview, undo)


def arguments_plan(name: str, arguments: Json, **more: Any) -> Plan:
    """The default plan, which shows the arguments as a table."""
    return Plan(
        title=tr("Run {tool}?", tool=name),
        button=tr("Run {tool}", tool=name),
        fields=tuple((key, as_text(value)) for key, value in arguments.items()),
        **more,
    )


def as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return storable(text)


def _is_default(data: Json) -> bool:
    """Whether a plan's data, or a receipt, is that of a tool with no `on_commit` of its own."""
    return data.keys() == {"arguments"}


def _outcome(value: object) -> Outcome:
    if isinstance(value, Outcome):
        return value
    return Outcome(tr("Done.") if value is None else as_text(value))


async def _call(function: Function, /, *args: object, **kwargs: object) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await in_thread(function, *args, **kwargs)


def _without_titles(schema: Any) -> Any:
    """Drop pydantic's titles, which cost tokens at every step and say nothing."""
    if isinstance(schema, list):
        return [_without_titles(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_titles(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str))
    }
