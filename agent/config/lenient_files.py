"""Settings as they get typed and pasted, mended where only one thing can have been meant."""

import re
import unicodedata

_PIECE = re.compile(
    r"""(?P<windows> "(?:[A-Za-z]:|~)(?:\\[^\\"\n]+)*\\?" (?=\s*(?:[],，#]|$)) )
    | (?P<kept> \"\"\"[\s\S]*?\"\"\" | '''[\s\S]*?''' | "(?:[^"\\\n]|\\.)*" | '[^'\n]*' | \#.* )
    | [“”‘’＂](?P<curly> [^“”‘’＂'\n]* )[“”‘’＂]
    | (?P<fence> ^```\w*$ )
    | [^\x00-\x7f]""",
    re.VERBOSE | re.MULTILINE,
)
_ASSIGNMENT = re.compile(
    r"^[^\S\n]*(?:(?:set|export) +|\$env:)?(LLM_\w+)[^\S\n]*[=＝:：][^\S\n]*",
    re.IGNORECASE | re.MULTILINE,
)


def plain_toml(text: str) -> str:
    """Forgive Windows paths, a Chinese keyboard's punctuation, and what comes with a paste."""

    def mended(piece: re.Match[str]) -> str:
        match piece.lastgroup:
            case "windows":  # TOML would read C:\temp as holding a tab
                return piece[0].replace("\\", "\\\\")
            case "kept":
                return piece[0]
            case "curly":
                return f"'{piece['curly']}'"
            case "fence":
                return ""
        is_invisible = unicodedata.category(piece[0]) == "Cf"
        return "" if is_invisible else unicodedata.normalize("NFKC", piece[0])

    return _PIECE.sub(mended, text)


def plain_env(text: str) -> str:
    """Our variables as any shell or keyboard sets them; dotenv would skip such lines."""
    return _ASSIGNMENT.sub(r"\1=", text)
