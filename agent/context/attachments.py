"""Share a message's room among its attachments, and write each one for the model."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..base.notices import notice
from ..base.paging import NOTE_TOKENS
from ..base.tokens import estimate_tokens, first_tokens
from ..log.events import Attachment, Portion

IMAGE_TOKENS = 1000
MAX_PICTURES = 100  # in one message; providers refuse more, whatever their context size
MAX_TABLE_TOKENS = 16_000  # a query answers questions on a longer table better, and costs less


def share_room(files: Sequence[Attachment], room: int, max_each: int) -> tuple[Portion, ...]:
    """Small files go whole, and the large ones share the rest equally."""
    needs = [_tokens_needed(file, min(room, max_each)) for file in files]
    for at, file in enumerate(files):
        if file.overview and needs[at] > MAX_TABLE_TOKENS:
            needs[at] = 0  # it goes first, and leaves its share to the others
    portions: dict[int, Portion] = {}
    pictures_left = MAX_PICTURES
    for at in sorted(range(len(files)), key=needs.__getitem__):
        file, share = files[at], min(max_each, room // (len(files) - len(portions)))
        if 0 < needs[at] <= share and len(file.images) <= pictures_left:
            portion, used = whole(file), needs[at]
        else:
            portion = _part(file, share, pictures_left)
            used = estimate_tokens(attachment_text(file, portion)) + IMAGE_TOKENS * portion.pictures
        portions[at] = portion
        room, pictures_left = room - used, pictures_left - portion.pictures
    return tuple(portions[at] for at in range(len(files)))


def whole(file: Attachment) -> Portion:
    return Portion(
        file.id, len(file.text), len(file.images), overview=bool(file.overview and not file.text)
    )


def attachment_text(file: Attachment, portion: Portion) -> str:
    """All that the model reads of one attachment, apart from the pictures themselves."""
    lines = [notice("image" if file.is_picture else "attachment", name=file.name)]
    if not portion.without_notes:
        lines += note_lines(file.notes)
    if file.is_empty:
        lines.append(notice("no_text"))
    if portion.pictures < len(file.images):
        lines.append(pictures_left_out(portion.pictures, len(file.images)))
    elif file.images and (len(file.images) > 1 or not file.is_picture):
        lines.append(notice("pictures", count=len(file.images)))
    lines.append(file.overview if portion.overview else file.text[: portion.characters])
    if portion.characters < len(file.text) and not portion.overview:
        lines.append(notice("more", id=file.id, size=len(file.text), offset=portion.characters))
    return "\n".join(filter(None, lines))


def note_lines(notes: Sequence[str]) -> list[str]:
    return [notice("file_note", note=note) for note in notes]


def pictures_left_out(shown: int, count: int) -> str:
    if count == 1:
        return notice("image_left_out")
    return notice("pictures_left_out", shown=shown, count=count)


def _tokens_needed(file: Attachment, limit: int) -> int:
    """Counting stops a little past `limit`, since a file may hold 100 million characters."""
    start = replace(whole(file), characters=max(limit, 0) * 4 + 1)
    return estimate_tokens(attachment_text(file, start)) + 2 + IMAGE_TOKENS * len(file.images)


def _part(file: Attachment, share: int, max_pictures: int) -> Portion:
    without_notes = estimate_tokens("\n".join(note_lines(file.notes))) > max(share // 2, 0)
    overview = Portion(file.id, 0, 0, without_notes, overview=True)
    if file.overview and estimate_tokens(attachment_text(file, overview)) <= share:
        return overview
    share -= estimate_tokens(attachment_text(file, Portion(file.id, 0, 0, without_notes)))
    share -= NOTE_TOKENS // 5  # the numbers in our notices are not known yet
    for_text = estimate_tokens(first_tokens(file.text, share // 2))  # pictures leave it this much
    pictures = max(min(len(file.images), max_pictures, (share - for_text) // IMAGE_TOKENS), 0)
    share = min(share, MAX_TABLE_TOKENS) if file.overview else share
    text = first_tokens(file.text, max(share - IMAGE_TOKENS * pictures, 8))
    return Portion(file.id, len(text), pictures, without_notes)
