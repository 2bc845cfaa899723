"""Adapts an MCP tool to `Tool`. It needs approval, unless the user has marked it as a read."""

import re

from ...base.errors import OutcomeUnknown, StepglassError
from ...base.language import tr
from ...base.notices import notice
from ...base.records import Json
from ...models.messages import ToolSpec
from ..functions import arguments_plan
from ..plan import Outcome, Plan
from ..tool import Tool, ToolContext
from .definition import Definition, ReadMarks, digest
from .server import Server


def tool_name(server: str, tool: str) -> str:
    """SERVER__TOOL, where the first double underscore always ends the server's part."""
    if "__" in server or server.endswith("_"):
        server = f"{re.sub('_+', '_', server)}-{digest(server)[:6]}"
    return f"{server}__{tool}"


class McpTool(Tool):
    def __init__(self, server: Server, definition: Definition, marks: ReadMarks) -> None:
        self._server, self.definition, self._marks = server, definition, marks
        self.name = tool_name(server.name, definition.name)
        self.kind = "write"
        self.source = f"mcp:{server.name}"
        self.instructions = server.instructions
        self.read_hint = definition.read_hint  # the server's own claim, which decides nothing

    @property
    def spec(self) -> ToolSpec:
        description = self.definition.description
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):  # providers take no other names
            names = notice("server_tool", server=self._server.name, tool=self.definition.name)
            description = f"{names} {description}".strip()
        return ToolSpec(self.name, description, self.definition.parameters)

    async def prepare(self, arguments: Json, context: ToolContext) -> Plan | None:
        now = await self._server.definition(self.definition.name)
        if missing := [key for key in now.parameters.get("required", ()) if key not in arguments]:
            raise StepglassError(
                tr("{tool} also needs: {names}.", tool=self.name, names=", ".join(missing))
            )
        marked = self._marks.load().get(self.name)
        if marked == now.digest:
            return None
        expired = tr("You marked this tool as a read, but its definition has changed since.")
        return arguments_plan(
            self.name,
            arguments,
            warnings=(expired,) if marked else (),
            data={"arguments": arguments, "definition": now.digest},
        )

    async def run(self, arguments: Json, context: ToolContext) -> Outcome:
        try:
            return await self._call(arguments, self._marks.load().get(self.name), context)
        except OutcomeUnknown as error:  # a read changes nothing, so it has simply failed
            raise StepglassError(str(error)) from None

    async def commit(self, plan: Plan, context: ToolContext) -> Outcome:
        return await self._call(plan.data["arguments"], plan.data["definition"], context)

    async def _call(
        self, arguments: Json, approved_digest: str | None, context: ToolContext
    ) -> Outcome:
        name = self.definition.name
        if (await self._server.definition(name)).digest != approved_digest:
            raise StepglassError(
                tr(
                    "The definition of {tool} has changed, so nothing was run. Ask for it again.",
                    tool=self.name,
                )
            )
        return await self._server.call(name, arguments, context.settings.limits.tool_seconds)
