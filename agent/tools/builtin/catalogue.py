"""The list of built-in tools. A new tool is one file in this folder, imported and listed here."""

from ..tool import Tool
from .calculator.calculate import calculate
from .clock import get_current_time
from .delegate import delegate
from .files.file_tools import edit_file, list_files, read_file, write_file
from .files.move_tools import delete_files, move_files
from .files.search_files import search_files
from .mail.send_email import send_email
from .notes import append_note, list_notes, read_note, save_note
from .read_result import read_result
from .search_memory import search_memory
from .tables.table_tools import query_tables, save_table
from .weather import get_weather
from .web.fetch_url import fetch_url
from .web.web_search import web_search

# The model is sent the tools in this order. Add a new one at the end.
BUILT_IN: tuple[Tool, ...] = (
    get_current_time,
    calculate,
    get_weather,
    save_note,
    send_email,
    list_notes,
    read_note,
    append_note,
    search_memory,
    read_result,
    delegate,
    list_files,
    read_file,
    write_file,
    edit_file,
    web_search,
    fetch_url,
    move_files,
    delete_files,
    search_files,
    query_tables,
    save_table,
)
