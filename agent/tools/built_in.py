"""The tools that Stepglass brings."""

from .calculator import calculate
from .clock import get_current_time
from .delegate import delegate
from .fetch import fetch_url
from .files import edit_file, list_files, read_file, write_file
from .mail import send_email
from .notes import append_note, list_notes, read_note, save_note
from .paging import read_result
from .recall import search_memory
from .tool import Tool
from .weather import get_weather
from .web_search import web_search

BUILT_IN: tuple[Tool, ...] = (
    *(get_current_time, calculate, get_weather, save_note, send_email),
    *(list_notes, read_note, append_note, search_memory, read_result, delegate),
    *(list_files, read_file, write_file, edit_file, web_search, fetch_url),
)
