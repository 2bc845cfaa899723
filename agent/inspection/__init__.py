"""Views of a chat's log: what the model saw, what went wrong, and how two runs differ."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .call_sentences import CallSentence, call_sentence
    from .claims import compile_phrases
    from .compare import differing_excerpts, first_difference, side_by_side, step_at
    from .conversation import as_conversation
    from .curl import as_curl
    from .diagnosis import Diagnosis, diagnose
    from .export import as_html, as_markdown
    from .formatting import StatusMark, format_duration, status_mark
    from .lookback import fork_point
    from .merged_reply import merge_chunks
    from .replay import as_listed, call_as_of, exists_at, step_as_of
    from .reply_extras import IMAGE_SUFFIXES, CitedSource, cited_sources, generated_images
    from .reply_groups import (
        content_of,
        decision_of,
        describe_replies,
        describe_variant,
        group_replies,
        reply_as_text,
    )
    from .reply_sources import Citation, citations
    from .request_view import (
        REQUEST_PARTS,
        RequestItem,
        RequestPart,
        RequestView,
        describe_changes,
        describe_compaction,
        omitted_lines,
        view_request,
    )
    from .result_chart import Chart, chart_of
    from .result_table import ShownTable, shown_table, table_size
    from .rows import Row
    from .sections import Section, format_arguments, reply_sections, sections_of
    from .spans import Span, SpanKind, TimeAxis, call_spans, step_spans
    from .step_content import Act, Observe, Think, act, excerpt, observe, retry_text, think
    from .stored_bodies import SentMessage, is_stream, parse_body, readable_text
    from .timeline import Timeline, overview
    from .totals import format_tokens, request_size
    from .word_preview import document_html
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".call_sentences": ["CallSentence", "call_sentence"],
            ".claims": ["compile_phrases"],
            ".compare": ["differing_excerpts", "first_difference", "side_by_side", "step_at"],
            ".merged_reply": ["merge_chunks"],
            ".conversation": ["as_conversation"],
            ".curl": ["as_curl"],
            ".diagnosis": ["Diagnosis", "diagnose"],
            ".word_preview": ["document_html"],
            ".export": ["as_html", "as_markdown"],
            ".formatting": ["StatusMark", "format_duration", "status_mark"],
            ".lookback": ["fork_point"],
            ".replay": ["as_listed", "call_as_of", "exists_at", "step_as_of"],
            ".reply_extras": ["IMAGE_SUFFIXES", "CitedSource", "cited_sources", "generated_images"],
            ".reply_groups": [
                "content_of",
                "decision_of",
                "describe_replies",
                "describe_variant",
                "group_replies",
                "reply_as_text",
            ],
            ".reply_sources": ["Citation", "citations"],
            ".request_view": [
                "describe_compaction",
                "REQUEST_PARTS",
                "RequestItem",
                "RequestPart",
                "RequestView",
                "describe_changes",
                "omitted_lines",
                "view_request",
            ],
            ".result_chart": ["Chart", "chart_of"],
            ".result_table": ["ShownTable", "shown_table", "table_size"],
            ".rows": ["Row"],
            ".sections": ["Section", "format_arguments", "reply_sections", "sections_of"],
            ".spans": ["Span", "SpanKind", "TimeAxis", "call_spans", "step_spans"],
            ".step_content": [
                "Act",
                "Observe",
                "Think",
                "act",
                "excerpt",
                "observe",
                "retry_text",
                "think",
            ],
            ".stored_bodies": ["is_stream", "SentMessage", "parse_body", "readable_text"],
            ".timeline": ["Timeline", "overview"],
            ".totals": ["format_tokens", "request_size"],
        },
    )
