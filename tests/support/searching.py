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


def pdf_of(*pages):
    """A PDF with one line of ASCII on each page."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for text in pages:
        drawn = f"BT /F 10 Tf 40 700 Td ({text}) Tj ET" if text else ""
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F 3 0 R >> >> >>",
            f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + trailer).encode()
