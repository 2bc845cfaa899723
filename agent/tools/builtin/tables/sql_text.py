"""Names and values, written so that SQL reads them as they are."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def matches(column: str, patterns: list[str]) -> str:
    """A condition: the whole value fits one of the regular expressions."""
    return f"regexp_full_match({column}, {literal('|'.join(patterns))})" if patterns else "false"


def escaped(text: str) -> str:
    """Like `re.escape`, in a form that DuckDB's regular expressions accept for any character."""
    return "".join(c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in text)
