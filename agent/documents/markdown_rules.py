"""Tell Markdown's marks from the same characters in sums, prices, paths and names.

Where it is unclear, the characters stay. A stray asterisk is harmless; a lost one changes a sum.
"""

import re
import unicodedata
from functools import lru_cache

DISPLAYED = r"\$\$([^$]+?)\$\$|\\\[((?:[^\\]|\\[^\[\]])+?)\\\]"
# As in Pandoc, "$5 and $10" holds no formula.
_INLINE = r"\\\((.+?)\\\)|\$(?!\s)((?:\\[^\n`]|[^$`\n\\])+?)(?<!\s)\$(?![0-9A-Za-z{])"
_FORMULA = re.compile(f"{DISPLAYED}|{_INLINE}")
_LATEX_SIGN = re.compile(r"[\\^_={}<>]")

# A drive, a server, a variable or a dot begins a path. A folder's name may hold a few spaces.
_ROOTED_PATH = re.compile(
    r"(?:(?<![A-Za-z0-9])[A-Za-z]:|(?<![:\\A-Za-z0-9])\\(?=\\[A-Za-z0-9?.])|%\w+%|\$env:\w+"
    r"|(?<![\w.\\])(?:\.\.?|~)|HK[A-Z_]+:?)"
    r"\\(?!\\)(?:[^\s\\]+(?: [^\s\\]+){0,3}\\)*\S*"
)
_PYTHON_NAMES = {
    *(name for kind in (type, int, list, type(lambda: 0), re) for name in dir(kind)),
    *[
        "__main__",
        "__future__",
        "__pycache__",
        "__slots__",
        "__path__",
        "__enter__",
        "__exit__",
        "__aenter__",
        "__aexit__",
        "__next__",
        "__del__",
        "__set__",
        "__getattr__",
        "__await__",
        "__author__",
        "__tests__",
        "__proto__",
    ],
}


def match_formula(text: str, start: int, end: int) -> re.Match[str] | None:
    """The formula that begins at `start`, unless its dollar signs are a price's or a name's."""
    found = _FORMULA.match(text, start, end)
    if not found or text[start] != "$":
        return found
    before = text[start - 1 : start]
    if before == "\\" or (_is_narrow_word(before) and _in_rooted_path(text, start)):
        return None  # C:\$Recycle.Bin and \\server\c$\
    content = found[1] or found[4]
    if found[1]:  # "rated $$ or $$$"
        return None if re.fullmatch(r"[ ,]+(?:[^\W\d_]{2,}[ ,]+)*", content) else found
    if _is_narrow_word(before) and content[0] not in "\\^_":
        return None  # "5$" and "US$", but not "m$^2$"
    if _LATEX_SIGN.search(content):
        return found
    has_words = any(map(is_wide, content)) and not re.search(r"[+*×]", content)
    is_price = content[0].isdigit() and re.search(r"[ /][^\W\d]{2,}(?: |$)|[-–~,(]$", content)
    is_loose = len(content) > 1 and (content[0] in ")/," or content[-1] in "/(")
    return None if has_words or is_price or is_loose else found


def keeps_backslash(text: str, at: int) -> bool:
    """Whether this backslash belongs to a path or a pattern, and so escapes nothing."""
    return _in_rooted_path(text, at) or any(at in span for span in _backslash_words(text))


def emphasis_roles(text: str, start: int, end: int, usual: tuple[bool, bool]) -> tuple[bool, bool]:
    """Whether a run of `*` or `_` may open and may close. `usual` is CommonMark's answer."""
    before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
    opens, closes = usual
    if before == after and before in "/\\'\"":  # src/**/x and "*"
        return False, False
    if text[start] == "_":
        if _is_python_name(text, start, end):
            return False, False
        in_name = re.match(r"\.[A-Za-z0-9]|[/\\(]", text[end : end + 2])
        return opens and before not in "./\\", closes and not in_name
    if is_wide(before) or is_wide(after):  # CommonMark wants a space after `**注意：**`
        opens, closes = not after.isspace(), not before.isspace()
    opens = opens and after not in ")]},;、，。；：）" and before != "\\"  # COUNT(*)
    closes = closes and before not in "([{（"
    judge = _single_star if end - start == 1 else _several_stars
    may_open, may_close = judge(text, start, end, before, after)
    return opens and may_open, closes and may_close


def is_wide(char: str) -> bool:
    return unicodedata.east_asian_width(char) in "WF"


def _single_star(text: str, start: int, end: int, before: str, after: str) -> tuple[bool, bool]:
    if _ends_operand(before) and (_is_narrow_word(after) or after in "(["):
        ends_a_word = after.isalpha() and re.search(r"(?<!\S)\*\w+$", text[:start][-40:])  # *n*th
        return False, bool(ends_a_word)
    if _ends_operand(before):
        return False, True
    if (before.isalnum() or before == "）") and (after.isalnum() or after in "(（"):
        return False, True  # nothing tells `单价*数量*折扣` from `这是*重点*内容`
    is_pattern = re.match(r"\.\w", text[end : end + 2]) or re.search(
        r"(?<!\*)/$|\w[._]$", text[:start][-2:]
    )
    return not is_pattern, True  # *.py and logs/*


def _several_stars(text: str, start: int, end: int, before: str, after: str) -> tuple[bool, bool]:
    if not _ends_operand(before) or is_wide(after):
        return True, True
    inside_a_word = before.isalpha() and re.match(r"[A-Za-z]{2,}\*\*", text[end : end + 40])
    return bool(inside_a_word), not after.isdigit()


def _is_python_name(text: str, start: int, end: int) -> bool:
    name = re.match(r"__[A-Za-z]\w*?__", text[start : start + 60], re.ASCII)
    is_constant = name and (name[0].isupper() or "_" in name[0].strip("_"))  # __FILE__
    return bool(name and end - start == 2 and (name[0] in _PYTHON_NAMES or is_constant))


def _ends_operand(char: str) -> bool:
    return _is_narrow_word(char) or char in ")]%"


def _is_narrow_word(char: str) -> bool:
    return char.isalnum() and not is_wide(char)


def _in_rooted_path(text: str, at: int) -> bool:
    return any(at in span for span in _rooted_paths(text))


@lru_cache(4)
def _rooted_paths(text: str) -> list[range]:
    """Each ends at its last backslash or just after it, so that a formula may follow."""
    paths = _ROOTED_PATH.finditer(text)
    return [range(x.start(), x.start() + x[0].rindex("\\") + 2) for x in paths]


@lru_cache(4)
def _backslash_words(text: str) -> list[range]:
    """Markdown never escapes a letter, so a word such as `src\\_old\\a` is not escaped at all."""
    words = re.finditer(r"[^\s，。；：$]+", text)
    return [range(*x.span()) for x in words if re.search(r"(?<!\\)\\[^\W_]", x[0])]
