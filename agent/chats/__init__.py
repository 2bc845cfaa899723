"""An open home and an open chat."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .attachment_view import (
        AttachmentView,
        preview_attachments,
        unseen_pictures,
        view_attachment,
    )
    from .attachments import MAX_ATTACHMENTS, attach_data, attach_file
    from .chat import LiveChat
    from .engine import Engine, preload
    from .review import Change, Decision
    from .runner import GIVE_UP_SECONDS
    from .try_step import MAX_TRIES, StepReply, StepRetry, why_not_fork, why_not_try
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".attachment_view": [
                "AttachmentView",
                "preview_attachments",
                "unseen_pictures",
                "view_attachment",
            ],
            ".attachments": ["MAX_ATTACHMENTS", "attach_data", "attach_file"],
            ".chat": ["LiveChat"],
            ".engine": ["Engine", "preload"],
            ".try_step": ["MAX_TRIES", "StepReply", "StepRetry", "why_not_fork", "why_not_try"],
            ".review": ["Change", "Decision"],
            ".runner": ["GIVE_UP_SECONDS"],
        },
    )
