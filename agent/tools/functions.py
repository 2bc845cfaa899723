"""Tools from typed functions: the signature gives the schema, and the docstring the description."""

import inspect
import json
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_type_hints, overload

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.records import Json
from ..base.text import storable
from ..base.threads import in_thread
from ..config.settings import Settings
from ..models.messages import ToolSpec
from .plan import Outcome, Plan
from .tool import Kind, Tool, ToolContext

if TYPE_CHECKING:
    from pydantic import BaseModel

Function = Callable[..., Any]


class FunctionTool(Tool):
    """A function that does its work when called. Its plan, if it needs one, is its arguments."""

    def __init__(
        self,
        function: Function,
        kind: Kind,
        preview: Function | None = None,
        undo: Function | None = None,
        needs: Callable[[Settings], object] | None = None,
    ) -> None:
        self.function, self.name, self.kind = function, function.__name__, kind
        self._preview, self._undo, self._needs = preview, undo, needs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @cached_property
    def spec(self) -> ToolSpec:
        description = " ".join((inspect.getdoc(self.function) or "").split())
        return ToolSpec(self.name, description, _trimmed(self._signature.model_json_schema()))

    def is_set_up(self, settings: Settings) -> bool:
        return self._needs is None or bool(self._needs(settings))

    async def prepare(self, arguments: Json, workspace: ToolContext) -> Plan | None:
        if self.kind == "read":
            return None
        values = self._checked(arguments)
        from pydantic_core import to_jsonable_python

        shown = to_jsonable_python(values, fallback=str)
        return arguments_plan(
            self.name,
            shown,
            body=as_text(await _call(self._preview, **values)) if self._preview else "",
            undoable=self._undo is not None,
            data={"arguments": arguments},
        )

    async def run(self, arguments: Json, workspace: ToolContext) -> Outcome:
        return _outcome(await self._invoke(arguments, workspace))

    async def commit(self, plan: Plan, workspace: ToolContext) -> Outcome:
        outcome = await self.run(plan.data["arguments"], workspace)
        return Outcome(outcome.text, undo=plan.data) if self._undo else outcome

    async def undo(self, receipt: Json, workspace: ToolContext) -> str:
        if self._undo is None:
            return await super().undo(receipt, workspace)
        said = await _call(self._undo, **self._checked(receipt["arguments"]))
        return tr("Undone.") if said is None else as_text(said)

    async def _invoke(self, arguments: Json, workspace: ToolContext) -> Any:
        values = self._checked(arguments)
        if self._takes_workspace:
            values["workspace"] = workspace
        return await _call(self.function, **values)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @property
    def _takes_workspace(self) -> bool:
        return self._hints.get("workspace") is ToolContext

    @cached_property
    def _signature(self) -> "type[BaseModel]":
        from pydantic import ConfigDict, Field, create_model

        # Aliases, because a parameter may be named like an attribute of pydantic's: json, copy.
        fields: dict[str, Any] = {
            f"field_{name}": (
                self._hints.get(name, str),
                Field(... if each.default is each.empty else each.default, alias=name),
            )
            for name, each in inspect.signature(self.function).parameters.items()
            if self._hints.get(name) is not ToolContext
            and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        return create_model(self.name, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)

    def _checked(self, arguments: Json) -> dict[str, Any]:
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


class PlannedTool(FunctionTool):
    """A function that only returns a Plan. `commit` carries that out, and sees no arguments."""

    def __init__(
        self,
        function: Function,
        commit: Function,
        undo: Function | None,
        needs: Callable[[Settings], object] | None,
    ) -> None:
        super().__init__(function, "write", needs=needs)
        self._commit, self._restore = commit, undo

    async def prepare(self, arguments: Json, workspace: ToolContext) -> Plan:
        plan: Plan = await self._invoke(arguments, workspace)
        return plan

    async def commit(self, plan: Plan, workspace: ToolContext) -> Outcome:
        return _outcome(await _call(self._commit, plan, workspace))

    async def undo(self, receipt: Json, workspace: ToolContext) -> str:
        if self._restore is None:
            return await super().undo(receipt, workspace)
        return as_text(await _call(self._restore, receipt, workspace))


class ServiceTool(FunctionTool):
    """A function that talks to one fixed service, and so runs unasked."""

    async def prepare(self, arguments: Json, workspace: ToolContext) -> None:
        return None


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
    dialog and must change nothing; `undo` takes a finished call back.
    """
    if kind not in ("read", "network", "write"):
        raise ValueError(f'kind must be "read", "network" or "write", not {kind!r}')
    if function is None:
        return lambda function: FunctionTool(function, kind, preview, undo)
    return FunctionTool(function, kind, preview, undo)


def unasked(
    kind: Kind, needs: Callable[[Settings], object] | None = None
) -> Callable[[Function], FunctionTool]:
    """A built-in read, or call to a fixed service, offered only where the settings meet `needs`."""
    return lambda function: ServiceTool(function, kind, needs=needs)


def planned(
    commit: Function,
    undo: Function | None = None,
    needs: Callable[[Settings], object] | None = None,
) -> Callable[[Function], FunctionTool]:
    """A built-in write: `commit(plan, workspace)` does it; `undo(receipt, workspace)` reverts."""
    return lambda function: PlannedTool(function, commit, undo, needs)


def arguments_plan(name: str, arguments: Json, **more: Any) -> Plan:
    """The plan of a tool that has no preview of ours: a table of its arguments."""
    return Plan(
        title=tr("Run {tool}?", tool=name),
        button=tr("Run {tool}", tool=name),
        fields=tuple((key, as_text(value)) for key, value in arguments.items()),
        **more,
    )


def as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return storable(text)


def _outcome(value: object) -> Outcome:
    if isinstance(value, Outcome):
        return value
    return Outcome(tr("Done.") if value is None else as_text(value))


async def _call(function: Function, /, *args: object, **kwargs: object) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await in_thread(function, *args, **kwargs)


def _trimmed(schema: Any) -> Any:
    """Drop pydantic's titles, which cost tokens at every step and say nothing."""
    if isinstance(schema, list):
        return [_trimmed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _trimmed(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str))
    }
