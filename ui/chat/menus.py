"""The menus that set a chat up: its agent, its model and its tools."""

from functools import partial
from urllib.parse import urlsplit

import msgspec
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QMenu, QPushButton

from ...base.language import tr
from ...base.text import one_line
from ...base.tokens import estimate_tokens
from ...config import ENVIRONMENT, Profile
from ...log import Update
from ...log import events as e
from ...tools import Tool
from ..shell.controller import Controller
from ..widgets.basic import new_menu, no_mnemonic, tooltip
from ..widgets.theme import icon


class AgentButton(QPushButton):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.setAccessibleName(tr("Agent"))
        self.setToolTip(tr("Agent"))
        self.setIcon(icon("sidebar-agents"))
        self.clicked.connect(self._open)
        controller.chat_opened.connect(self._show)
        controller.chats_changed.connect(self._show)
        self._show()

    def choose(self, name: str) -> None:
        controller = self._controller
        controller.spawn(controller.chat.use_agent(name), lambda _: controller.warm())

    def _show(self) -> None:
        agent = self._controller.chat.history.options.agent
        self.setText(f"{no_mnemonic(one_line(agent.name, 18))} ▾" if agent else "▾")

    def _open(self) -> None:
        menu, chat = new_menu(self), self._controller.chat
        current = chat.history.options.agent
        for name in ["", *self._controller.engine.agents.names()]:
            action = menu.addAction(no_mnemonic(name) or tr("No agent"), partial(self.choose, name))
            action.setCheckable(True)
            action.setChecked(name == (current.name if current else ""))
            action.setEnabled(not chat.running)
        menu.addSeparator()
        menu.addAction(tr("Add or change agents…"), self._open_page)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _open_page(self) -> None:
        self._controller.page_requested.emit("agents")


class ModelButton(QPushButton):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.setAccessibleName(tr("Model"))
        self.clicked.connect(self._open)
        controller.chat_opened.connect(self._show)
        controller.chats_changed.connect(self._show)
        controller.settings_changed.connect(self._show)
        self._show()

    def choose(self, name: str) -> None:
        """For this chat from its next run on, and for new chats."""
        self._controller.chat.configure(profile=name)
        if name != ENVIRONMENT:
            self._controller.change_settings({("model", "profile"): name})
        self._controller.warm()

    def _choose_model(self, profile: Profile, model: str, keep: bool) -> None:
        if keep:
            self._controller.change_settings({("profiles", profile.name, "model"): model})
            self.choose(profile.name)
        else:
            self._controller.chat.configure(profile=profile.with_model(model).name)

    def _show(self) -> None:
        profile = self._controller.chat.profile
        self.setText(f"{self._name(profile) if profile else tr('No model')} ▾")

    def _name(self, profile: Profile) -> str:
        is_stored = profile.name in self._controller.engine.settings.profiles
        name = profile.name if is_stored and profile.name != ENVIRONMENT else profile.model
        return no_mnemonic(one_line(name, 28))

    def _open(self) -> None:
        menu, current = new_menu(self), self._controller.chat.profile
        settings = self._controller.engine.settings
        for name, profile in settings.profiles.items():
            action = menu.addAction(self._name(profile), partial(self.choose, name))
            action.setCheckable(True)
            action.setChecked(profile == current)
        if current and current.name not in settings.profiles:
            action = menu.addAction(self._name(current))
            action.setCheckable(True)
            action.setChecked(True)
        menu.addSeparator()
        # One entry for each address. The chat's own profile comes last, so that it is the one used.
        profiles = *settings.profiles.values(), current and settings.base_profile(current.name)
        for url, profile in {x.url: x for x in profiles if x and x.url and not x.builtin}.items():
            title = tr("Models at {host}", host=urlsplit(url).netloc.rpartition("@")[2])
            menu.addAction(f"{no_mnemonic(title)}…", partial(self._open_picker, profile, title))
        menu.addAction(tr("Add or change models…"), self._open_settings)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _open_picker(self, profile: Profile, title: str) -> None:
        from .model_picker import ModelPicker

        choose = partial(self._choose_model, profile)
        ModelPicker(self._controller, self.window(), profile, title, choose).open()

    def _open_settings(self) -> None:
        self._controller.page_requested.emit("settings")


class ToolsButton(QPushButton):
    """Call `count` after the first paint: listing the tools imports a lot."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(f"{tr('Tools')} ▾")
        self._controller = controller
        self.clicked.connect(self._open)
        controller.chat_opened.connect(self.count)
        controller.settings_changed.connect(self.count)
        controller.updated.connect(self._updated)

    def count(self) -> None:
        if self._controller.chat.profile:
            self._controller.spawn(
                self._controller.chat.tools(start_servers=False), self._show_count
            )

    def switch(self, name: str, on: bool) -> None:
        options = self._controller.chat.history.options
        ons, offs = (
            [x for x in names if x != name] for names in (options.tools_on, options.tools_off)
        )
        (ons if on else offs).append(name)
        self._controller.chat.configure(tools_on=tuple(ons), tools_off=tuple(offs))

    def _updated(self, update: Update) -> None:
        if isinstance(update, e.Configured | e.RunEnded):
            self.count()

    def _show_count(self, tools: dict[str, Tool]) -> None:
        text = tr("1 tool") if len(tools) == 1 else tr("{count} tools", count=len(tools))
        self.setText(f"{text} ▾")

    def _open(self) -> None:
        self._controller.spawn(self._tools(), self._pop_up)

    async def _tools(self) -> list[tuple[Tool, bool]]:
        engine, chat = self._controller.engine, self._controller.chat
        every, on = (
            await engine.toolbox.tools(start_servers=False),
            await chat.tools(start_servers=False),
        )
        settings, has_table = engine.settings, chat.history.has_table
        return [(x, x.name in on) for x in every.values() if x.is_available(settings, has_table)]

    def _pop_up(self, tools: list[tuple[Tool, bool]]) -> None:
        menu = new_menu(self, _ToggleMenu)
        menu.setToolTipsVisible(True)
        for tool, on in tools:
            tokens = estimate_tokens(msgspec.json.encode(tool.spec).decode())
            cost = tr("~{count:,} tokens", count=tokens)
            action = menu.addAction(f"{no_mnemonic(one_line(tool.name, 64))}\t{cost}")
            action.setToolTip(tooltip(one_line(tool.spec.description, 300)))
            action.setCheckable(True)
            action.setChecked(on)
            action.toggled.connect(partial(self.switch, tool.name))
        menu.addSeparator()
        menu.addAction(tr("All tools…"), self._open_page)
        corner = self.mapToGlobal(self.rect().topLeft())
        corner.setY(corner.y() - menu.sizeHint().height() - 4)
        menu.popup(corner)

    def _open_page(self) -> None:
        self._controller.page_requested.emit("tools")


class _ToggleMenu(QMenu):
    """A menu that stays open when an item is toggled by a click or the space bar."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._toggle():
            super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() != " " or not self._toggle():
            super().keyPressEvent(event)

    def _toggle(self) -> bool:
        action = self.activeAction()
        if action and action.isCheckable():
            action.toggle()
        return bool(action and action.isCheckable())
