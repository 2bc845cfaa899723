"""The files of an email: those attached to the chat, and those in the granted folders."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ....base.errors import StepglassError
from ....base.language import tr
from ...tool import ToolContext
from ..files import changes, folders

MAX_ATTACHED_MEGABYTES = 25


class MailFile(NamedTuple):
    name: str
    data: bytes
    path: Path | None = None  # None for a file that is attached to the chat

    @property
    def fingerprint(self) -> str:
        return changes.fingerprint(self.data)

    @property
    def description(self) -> str:
        size = len(self.data)
        if self.path:
            return tr("{path} ({size} bytes)", path=self.path, size=size)
        return tr(
            "{name}, as you attached it to this chat ({size} bytes)", name=self.name, size=size
        )


def find_files(written: str | list[str] | None, context: ToolContext) -> list[MailFile]:
    """A name stands for the chat's attachment, if there is one. Anything else is a path."""
    if isinstance(written, str):  # a comma separates files, unless it is part of a name
        lines = written.splitlines()
        written = [x for line in lines for x in _split_at_commas(line.strip(), context)]
    names = filter(None, map(str.strip, written or []))
    return _within_limit(
        _from_chat(name, context) if name in context.attachment_names else _by_path(name, context)
        for name in names
    )


def read_again(
    paths: Mapping[str, str], from_chat: Mapping[str, str], context: ToolContext
) -> Iterator[MailFile]:
    """The files of a plan. Each must still have the fingerprint that the plan gives for it."""

    def unchanged(file: MailFile, fingerprint: str) -> MailFile:
        if file.fingerprint != fingerprint:
            raise changes.changed_since_preview(file.path or Path(file.name))
        return file

    for path, fingerprint in paths.items():
        yield unchanged(_from_folder(folders.locate_again(path, context)), fingerprint)
    for name, fingerprint in from_chat.items():
        yield unchanged(_from_chat(name, context), fingerprint)


def _split_at_commas(line: str, context: ToolContext) -> list[str]:
    if "," not in line or line in context.attachment_names:
        return [line]
    is_path = folders.granted(context) and folders.locate(line, context).exists()
    return [line] if is_path else line.split(",")


def _from_chat(name: str, context: ToolContext) -> MailFile:
    if (file := context.attachment(name)) is None:
        raise StepglassError(
            tr(
                "Only the text of {name} was kept: it holds a saved key, or an earlier release "
                "attached it. Attach it again, or give its path in a granted folder.",
                name=name,
            )
        )
    return MailFile(file.name, file.data)


def _by_path(written: str, context: ToolContext) -> MailFile:
    try:
        return _from_folder(folders.locate(written, context))
    except StepglassError as error:
        if not context.attachment_names:
            raise
        hint = tr("Attached to this chat: {names}", names=", ".join(context.attachment_names))
        raise StepglassError(f"{error} {hint}") from error


def _from_folder(path: Path) -> MailFile:
    if (data := changes.read_if_present(path, MAX_ATTACHED_MEGABYTES)) is None:
        raise StepglassError(tr("There is no file {path}. Check the path.", path=path))
    return MailFile(path.name, data, path)


def _within_limit(files: Iterable[MailFile]) -> list[MailFile]:
    found: dict[Path | str, MailFile] = {}
    for file in files:
        found[file.path or file.name] = file
        if sum(len(each.data) for each in found.values()) > MAX_ATTACHED_MEGABYTES * 2**20:
            raise StepglassError(
                tr(
                    "The attachments are over {limit} MB together. Send fewer.",
                    limit=MAX_ATTACHED_MEGABYTES,
                )
            )
    return list(found.values())
