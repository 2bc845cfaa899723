"""How notes and past chats are searched."""

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QLineEdit

from ...base.language import tr
from ...config import Memory, clean_value
from ..shell.controller import Controller
from ..widgets.basic import button, label, row
from ..widgets.names import profile_name
from .builtin import BuiltinModels
from .fields import FormRows, choice, differences
from .section import Section
from .status import Status


class MemorySection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.builtin = BuiltinModels(controller, "embedding")
        self.profile = choice({})
        self.profile.setPlaceholderText(tr("Add a provider under Models first"))
        self.model = QLineEdit()
        rows = FormRows()
        rows.add(tr("Profile"), self.profile)
        hint = tr("The text of your notes and chats is sent there. Empty means none is used.")
        rows.add(tr("Embedding model"), self.model, hint)
        self.embed_files = QCheckBox(tr("Also send it the text of the granted folders"))
        self.save = button(tr("Test and save"), self._save)
        self.rebuild = button(tr("Rebuild the index"), self._rebuild)
        self.rebuilding = Status()
        about = tr(
            "Search by keywords always works. With an embedding model, notes and past chats are "
            "also found by meaning, across languages."
        )
        self.lay_out(
            label(about, "muted", wrap=True),
            self.builtin,
            label(tr("Or use a provider's embedding model"), "section"),
            rows,
            self.embed_files,
            row(None, self.save),
            self.status,
            label(tr("Search index"), "section"),
            label(tr("Rebuilding it changes no chat and no note."), "muted", wrap=True),
            row(self.rebuild, None),
            self.rebuilding,
        )

    def refresh(self) -> None:
        settings = self.engine.settings
        self.profile.clear()
        for name, each in settings.profiles.items():
            if each.url:
                self.profile.addItem(profile_name(name), name)
        self.profile.setCurrentIndex(
            max(self.profile.findData(settings.memory.embedding_profile), 0)
        )
        is_builtin = settings.memory.embedding in self.builtin.cards
        self.model.setText("" if is_builtin else settings.memory.embedding)
        self.embed_files.setChecked(settings.memory.embed_files)

    def _save(self) -> None:
        model, name = clean_value(self.model.text()), self.profile.currentData()
        if not model:
            self._use(Memory())
        elif name not in self.engine.settings.profiles:
            self.status.show_error(tr("Add a provider under Models first"))
        else:
            self.status.show_text(tr("Testing…"))
            memory = Memory(model, name, self.embed_files.isChecked())
            self.controller.spawn(self._test_embedding(memory), self._use, self.status.show_error)

    async def _test_embedding(self, memory: Memory) -> Memory:
        profile = self.engine.settings.profiles[memory.embedding_profile]
        await self.engine.embed(replace(profile, model=memory.embedding), ["test"])
        return memory

    def _use(self, memory: Memory) -> None:
        now = self.engine.settings.memory
        if self.write(lambda: differences(("memory",), now, memory, Memory())):
            self.engine.recall.index_soon()

    def _rebuild(self) -> None:
        self.rebuilding.show_text(tr("Rebuilding…"))
        self.controller.spawn(
            self.engine.recall.rebuild(), self._rebuilt, self.rebuilding.show_error
        )

    def _rebuilt(self, _: object) -> None:
        self.rebuilding.show_success(tr("The index is rebuilt."))
