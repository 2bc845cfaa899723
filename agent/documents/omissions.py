"""What a reader left out of a document, and the sentences that say so."""

from collections.abc import Collection
from enum import Enum, auto

from ..base.language import tr


class Omission(Enum):
    PICTURES = auto()
    OBJECTS = auto()
    HIDDEN_TEXT = auto()
    HIDDEN_SLIDES = auto()
    CHANGES = auto()
    COMMENTS = auto()
    LOOKS = auto()


def notes_on(omissions: Collection[Omission]) -> tuple[str, ...]:
    sentences = {
        Omission.PICTURES: tr("Its pictures are left out."),
        Omission.OBJECTS: tr(
            "Embedded objects, such as other files or old equations, are left out."
        ),
        Omission.HIDDEN_TEXT: tr("Text that is not shown on the page is left out."),
        Omission.HIDDEN_SLIDES: tr("Its hidden slides are left out."),
        Omission.CHANGES: tr("Its tracked changes are read as if they had all been accepted."),
        Omission.COMMENTS: tr("Its comments are left out."),
        Omission.LOOKS: tr(
            "Struck, hidden and raised text may be read as ordinary text. Save it as .docx."
        ),
    }
    return tuple(sentence for omission, sentence in sentences.items() if omission in omissions)
