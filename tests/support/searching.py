"""Shorthands for tests of search."""

from stepglass.log import events as e


def said(engine, *texts, **options):
    """Store a chat of the person's messages, without a model, and return its id."""
    chat = e.new_id()
    messages = [e.UserMessage(e.new_id(), text) for text in texts]
    engine.store.append(chat, 0, [e.Configured(e.Options(**options)), *messages])
    return chat


async def found(engine, query):
    return [hit.chat for hit in await engine.recall.search_chats(query)]


async def recalled(engine, query, asking_chat=""):
    passages, _ = await engine.recall.passages(query, asking_chat)
    return [hit.text for hit in passages]


def index_bytes(home):
    return b"".join(path.read_bytes() for path in home.root.glob(f"{home.index.name}*"))
