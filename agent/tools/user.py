"""The user's own tools: each `@tool` function in the home's tools/ folder."""

import inspect
import linecache
import sys
import traceback
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..base.language import tr
from ..config.home import Home
from ..config.settings_file import read_text
from .functions import FunctionTool
from .switched_off import SwitchedOff, tool_file_name
from .tool import Tool


@dataclass(frozen=True)
class LoadFailure:
    path: Path
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.message}"


def tool_files(home: Home) -> list[Path]:
    return sorted(home.tools.glob("[!.]*.[pP][yY]"))  # editors and macOS leave dot files


def load_user_tools(
    home: Home, built_in: Collection[Tool] = ()
) -> tuple[list[Tool], list[LoadFailure]]:
    """Import each file again. This blocks. A file may import a `built_in` tool, to call it."""
    tools: list[Tool] = []
    failures: list[LoadFailure] = []
    owners: dict[str, str] = {}
    for path in tool_files(home):
        if tool_file_name(path) in SwitchedOff(home):
            continue
        try:
            module = _import_file(path)
        except BaseException as error:  # sys.exit() in a script must not end the program
            failures.append(_failure(path, error))
            continue
        defined = [tool for tool in _defined_in(module) if tool not in built_in]
        if not defined:
            problem = tr(
                "This file defines no tool. Write “from stepglass import tool” at its top, "
                "and “@tool” on the line above a function."
            )
            failures.append(LoadFailure(path, None, problem))
        for tool in defined:
            if problem := _problem_with(tool, owners):
                code = getattr(inspect.unwrap(tool.function), "__code__", None)
                line = code.co_firstlineno if code and code.co_filename == str(path) else None
                failures.append(LoadFailure(path, line, problem))
            else:
                tool.source, owners[tool.name] = "user", path.name
                tools.append(tool)
    return tools, failures


def _import_file(path: Path) -> ModuleType:
    """Compile from the source, since cached bytecode misses a quick edit of the same length."""
    module = ModuleType(f"stepglass_user_tools_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    source = read_text(path)
    # A traceback then quotes the code that ran, whatever the file's encoding or later edits.
    lines = [f"{line}\n" for line in source.split("\n")]
    linecache.cache[str(path)] = (len(source), None, lines, str(path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _defined_in(module: ModuleType) -> list[FunctionTool]:
    return list(dict.fromkeys(v for v in vars(module).values() if isinstance(v, FunctionTool)))


def _problem_with(tool: FunctionTool, owners: dict[str, str]) -> str:
    if tool.name in owners:
        return tr(
            "{owner} already has a tool named {tool}. Rename this one.",
            owner=owners[tool.name],
            tool=tool.name,
        )
    if "__" in tool.name or not tool.name.isidentifier():  # "__" marks the tools of MCP servers
        return tr("Give {tool} a plain name with no double underscore.", tool=tool.name)
    try:
        parameters = inspect.signature(tool.function).parameters.values()
        if any(each.kind is each.POSITIONAL_ONLY for each in parameters):
            raise TypeError(tr("arguments are passed by name"))
        tool.spec  # noqa: B018 - building the schema is the check
    except Exception as error:
        return tr(
            "The parameters of {tool} cannot be offered to a model: {cause}. "
            "Use types such as str, int, float, bool, date and list.",
            tool=tool.name,
            cause=str(error).partition("\n")[0].partition(". ")[0],
        )
    return ""


def _failure(path: Path, error: BaseException) -> LoadFailure:
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return LoadFailure(path, error.lineno, f"{type(error).__name__}: {error.msg}")
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
    return LoadFailure(path, lines[-1] if lines else None, f"{type(error).__name__}: {error}")
