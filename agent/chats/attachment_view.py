"""Tell the user what a model got of an attached file, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.language import tr
from ..base.records import Image
from ..base.text import one_line
from ..config.settings import Profile
from ..context.attachments import attachment_text, whole
from ..context.builder import expected_portions
from ..log.entries import Step
from ..log.events import Attachment, Portion
from ..log.history import History

MAX_LABEL_CHARS = 44
MAX_STUB_CHARS = 600  # what is left of an old attachment is shorter than this


@dataclass(frozen=True)
class AttachmentView:
    file: Attachment
    portion: Portion | None = None  # None until a model has answered, and in an old chat
    step: int = 0  # the first that held it; 0 before it is sent, when `portion` is an estimate
    shortened_at: int = 0  # the step from which the model has been sent less than that

    @property
    def text(self) -> str:
        """What the model read or, where that is not known, all that it could be sent."""
        return attachment_text(self.file, self.portion or whole(self.file))

    @property
    def pictures(self) -> tuple[Image, ...]:
        portion = self.portion or whole(self.file)
        return () if portion.pictures_refused else self.file.images[: portion.pictures]

    @property
    def label(self) -> str:
        """A few words on the greatest loss, or "" if the model can use all of the file."""
        return next((short for short, _ in self._losses() if short), "")

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(sentence for _, sentence in self._losses())

    def _losses(self) -> list[tuple[str, str]]:
        file, portion = self.file, self.portion or whole(self.file)
        losses = []
        if file.is_empty:
            sentence = tr("No text was found in this file, so the model gets only its name.")
            losses.append((tr("No text found"), sentence))
        if portion.pictures_refused:
            losses.append((tr("Pictures not seen"), _pictures_refused()))
        if portion.overview:
            sentence = tr(
                "The model gets this table's columns and a few rows, and can query all of it."
            )
            losses.append(("", sentence))  # nothing is lost, so the chip does not warn
        elif portion.characters < len(file.text):
            losses.append(self._text_cut(portion))
        if portion.pictures < len(file.images):
            sent, count = portion.pictures, len(file.images)
            sentence = tr(
                "The model has room for {sent} of this file's {count} pictures. Attach fewer at "
                "a time, or choose a model with a larger context.",
                sent=sent,
                count=count,
            )
            losses.append((tr("{sent} of {count} pictures", sent=sent, count=count), sentence))
        losses += [(one_line(note, MAX_LABEL_CHARS), note) for note in file.notes]
        if self.shortened_at:
            sentence = tr(
                "From step {step} on, the model is sent less of this file, to save room. Attach "
                "it again if the model needs all of it.",
                step=self.shortened_at,
            )
            losses.append((tr("Shortened since"), sentence))
        return losses

    def _text_cut(self, portion: Portion) -> tuple[str, str]:
        size = len(self.file.text)
        share = f"{percent}%" if (percent := portion.characters * 100 // (size or 1)) else "<1%"
        if self.step:
            label = tr("Only {share} sent", share=share)
            fact = tr(
                "Only the first {sent:,} of {size:,} characters were sent with the message.",
                sent=portion.characters,
                size=size,
            )
        else:
            label = tr("About {share} fits", share=share)
            fact = tr("This model has room for about {share} of this file.", share=share)
        remedy = tr(
            "The model can ask for the rest a page at a time. To send more at once, choose a "
            "model with a larger context."
        )
        return label, f"{fact} {remedy}"


def view_attachment(history: History, file: Attachment) -> AttachmentView:
    if not (sent := history.portions.get(file.id)):
        return AttachmentView(file)
    # A later step may hold more, if the user has changed to a larger model.
    step, most = max(sent, key=lambda each: _amount(each[1]))
    last_step, last = sent[-1]
    return AttachmentView(file, most, step, last_step if _amount(last) < _amount(most) else 0)


def preview_attachments(
    history: History, profile: Profile | None, text: str, files: Sequence[Attachment]
) -> list[AttachmentView]:
    """What a message that is not sent yet can be expected to hold."""
    if profile is None or not files:
        return [AttachmentView(file) for file in files]
    return list(map(AttachmentView, files, expected_portions(history, profile, text, files)))


def attachment_warnings(history: History, files: Sequence[Attachment]) -> list[str]:
    """Each warning on these files, after its file's name."""
    views = (view_attachment(history, file) for file in files)
    return [f"{view.file.name}: {warning}" for view in views for warning in view.warnings]


def unseen_pictures(history: History, step: Step) -> str:
    """A warning, if this step's model did not take the pictures that a tool had just returned."""
    if not step.request or not step.request.without_images:
        return ""
    earlier = (history.steps[at] for at in range(step.number - 2, -1, -1))
    own = (x for x in earlier if x.parent == step.parent and x.purpose == "reply")
    before = next((x for x in own if x.status == "ok" and x.stage != "plan"), None)
    calls = before.calls if before else []
    return _pictures_refused() if any(x.outcome and x.outcome.images for x in calls) else ""


def _pictures_refused() -> str:
    return tr(
        "The model did not take the pictures, so it knows nothing that is only in them. Choose a "
        "model that takes images. For a scan, you can also install OCR, as the manual describes."
    )


def _amount(portion: Portion) -> tuple[bool, int, int]:
    # An overview counts for more than the few lines that are left of an old attachment.
    is_useful = portion.overview or portion.characters > MAX_STUB_CHARS
    return is_useful, portion.characters, 0 if portion.pictures_refused else portion.pictures
