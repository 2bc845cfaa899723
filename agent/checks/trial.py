"""Run cases on profiles, several times each. Every run is an ordinary chat, kept off the list."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean

from ..base.errors import Busy, NotFound, UsageError
from ..base.language import tr
from ..chats.engine import Engine
from ..config.agent import NO_AGENT
from ..inspection.formatting import format_duration, status_mark
from .cases import Case
from .judge import Failure, judge

MAX_STORED_RUNS = 200  # of earlier trials


@dataclass(frozen=True)
class Result:
    chat: str
    failure: Failure | None
    steps: int
    tokens: int
    seconds: float


@dataclass(frozen=True)
class Cell:
    """One case on one profile."""

    case: Case
    profile: str
    agent: str = ""
    results: list[Result] = field(default_factory=list)

    @property
    def run_to_show(self) -> Result | None:
        """The run to look at: the first that failed, or else the first."""
        return min(self.results, key=lambda each: each.failure is None, default=None)


class Trial:
    def __init__(
        self,
        engine: Engine,
        cases: Sequence[Case],
        profiles: Sequence[str] = (),
        repeat: int = 1,
        agent: str | None = None,
    ) -> None:
        """`agent` takes the place of each case's own. "" stands for no agent.

        With no profiles, a case runs on its agent's profile, or else on the selected one.
        """
        known = engine.require_settings().profiles
        if unknown := [name for name in profiles if name not in known]:
            raise UsageError(
                tr(
                    "There is no profile “{name}”. Choose from: {names}.",
                    name=unknown[0],
                    names=", ".join(known) or "—",
                )
            )
        self._engine, self.cases, self.repeat = engine, list(cases), repeat
        names = [case.agent if agent is None else agent for case in cases]
        self._agents = {name: engine.agents.load(name) for name in names if name}
        usual = [self._agents.get(x, NO_AGENT).profile or engine.settings.selected for x in names]
        self._profiles_are_given = bool(profiles)
        self.profiles = list(dict.fromkeys(profiles)) or [", ".join(dict.fromkeys(usual))]
        self.rows = [
            [Cell(case, profile, name) for profile in self.profiles]
            for case, name in zip(cases, names, strict=True)
        ]
        self.done, self.total = 0, len(cases) * len(self.profiles) * repeat
        self.current: Cell | None = None

    def results(self, profile: str | None = None) -> list[Result]:
        cells = (cell for row in self.rows for cell in row if profile in (None, cell.profile))
        return [result for cell in cells for result in cell.results]

    @property
    def passed(self) -> bool:
        return passes(self.results()) == self.total

    async def run(self, progress: Callable[[], object] = lambda: None) -> None:
        """One run at a time, so that timings are fair. Cancelling keeps the results so far."""
        if self._engine.profile(self.profiles[0]) is None:
            # This raises the error that says how to set up a model.
            await self._engine.models.model("", lambda *_: None)
        for agent in self._agents.values():  # so that a mistake in one costs no request
            await self._engine.resolve_agent(agent)
        await clear_runs(self._engine, keep=MAX_STORED_RUNS)
        try:
            for column in zip(*self.rows, strict=True):
                for cell in column * self.repeat:
                    self.current = cell
                    progress()
                    cell.results.append(await self._run_case(cell, warm=not column[0].results))
                    self.done += 1
        finally:
            self.current = None
            progress()

    async def _run_case(self, cell: Cell, *, warm: bool) -> Result:
        chat = self._engine.new_chat()
        chat.configure(listed=False, remembered=False, title=cell.case.title)
        await chat.use_agent(self._agents.get(cell.agent))
        profile = cell.profile if self._profiles_are_given else ""
        chat.configure(profile=profile, instructions=cell.case.instructions)
        if warm:
            await chat.warm()  # so that the model's start-up is not timed with the first case
        offered = await chat.tools()
        try:
            await chat.send(cell.case.ask)
            failure = judge(cell.case, chat.history, offered)
        finally:
            await chat.stop()  # skips a waiting call, so that nobody can approve it later
        spent = chat.history.spent
        return Result(chat.id, failure, len(chat.history.steps), spent.tokens, spent.seconds)


def stored_runs(engine: Engine) -> list[str]:
    """The chat ids of the stored runs, the oldest first."""
    return [row.id for row in engine.store.chats() if not row.listed]


async def clear_runs(engine: Engine, keep: int = 0) -> None:
    """Delete all but the latest `keep` runs, and keep any that are still running."""
    running = {chat.id for chat in engine.running_chats()}
    for id in stored_runs(engine)[: -keep or None]:
        if id not in running:
            with suppress(Busy, NotFound):  # another process runs it, or has deleted it
                await engine.delete(id)


def passes(results: Sequence[Result]) -> int:
    return sum(result.failure is None for result in results)


def rate(results: Sequence[Result]) -> str:
    """The pass rate as text, such as `✕ 2/3`."""
    sign = status_mark("ok" if passes(results) == len(results) else "failed").sign
    return f"{sign} {passes(results)}/{len(results)}"


def means(results: Sequence[Result]) -> tuple[str, str, str]:
    """Steps, tokens and time for one run, on average."""
    return (
        f"{round(fmean(each.steps for each in results), 1):g}",
        f"{fmean(each.tokens for each in results):,.0f}",
        format_duration(fmean(each.seconds for each in results)),
    )
