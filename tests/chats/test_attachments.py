import io
import random
import zlib

import keyring
import pytest

from stepglass import tool
from stepglass.chats.attachments import attach_data
from stepglass.log.archive import export_lines, import_stream
from stepglass.log.events import Attachment
from stepglass.tools.tool import ToolContext
from support.chats import asked, configure, told
from support.endpoint import calls

BINARY = random.Random(1).randbytes(2_500_000)


@tool(kind="read")
def checksum(name: str, context: ToolContext) -> str:
    """Give an attachment's checksum."""
    file = context.attachment(name)
    return f"{file.name} {zlib.crc32(file.data)}" if file else f"only {context.attachment_names}"


async def checksum_in(chat, endpoint, name):
    endpoint.play(calls("checksum", name=name))
    await chat.send("Check it.")
    return told(endpoint)


@pytest.mark.parametrize("data", [BINARY, b""], ids=["large", "empty"])
async def test_a_tool_gets_the_original_bytes_in_a_fork_and_an_import(engine_with, endpoint, data):
    engine = engine_with(checksum)
    chat = await asked(engine, attachments=[Attachment("a", "a.bin", "text", data=data)])
    assert len(str(chat.events())) < 10_000
    exported = io.BufferedReader(io.BytesIO(b"".join(export_lines(engine.store, chat.id))))
    fork = chat.fork(2)
    await engine.delete(chat.id)
    assert await checksum_in(fork, endpoint, "a.bin") == f"a.bin {zlib.crc32(data)}"
    await engine.delete(fork.id)
    assert engine.store.database.run("SELECT count(*) FROM slices") == [(0,)]
    imported = engine.chat(import_stream(engine.store, exported))
    assert await checksum_in(imported, endpoint, "a") == f"a.bin {zlib.crc32(data)}"


async def test_a_name_stands_for_the_latest_attachment_that_has_it(engine_with, endpoint):
    chat = await asked(engine_with(checksum), attachments=[await attach_data("a.txt", b"old")])
    await chat.send("Again.", [await attach_data("a.txt", b"new")])
    assert await checksum_in(chat, endpoint, "a.txt") == f"a.txt {zlib.crc32(b'new')}"
    assert await checksum_in(chat, endpoint, "b.txt") == "only ('a.txt',)"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_file_that_holds_a_saved_key_is_not_kept(engine, home, monkeypatch, encoding):
    configure(home, '[profiles.other]\nurl = "http://127.0.0.1:9/other"\nmodel = "m"')
    monkeypatch.setattr(keyring, "get_password", lambda *_: "sk-other-profile-4711")
    file = await attach_data("env.txt", "KEY=sk-other-profile-4711".encode(encoding))
    [stored] = (await asked(engine, attachments=[file])).history.attachments
    assert (stored.text, stored.data, stored.original) == ("KEY=[key hidden]", None, "")


async def test_two_files_of_one_name_in_a_message_can_both_be_found(engine_with, endpoint):
    files = [await attach_data("a.txt", data) for data in (b"one", b"two")]
    chat = await asked(engine_with(checksum), attachments=files)
    assert await checksum_in(chat, endpoint, "a.txt") == f"a.txt {zlib.crc32(b'one')}"
    assert await checksum_in(chat, endpoint, "a (2).txt") == f"a (2).txt {zlib.crc32(b'two')}"
