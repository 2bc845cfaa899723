"""The plainest rules of a page's own style sheets. Google Docs and Word set every look in them."""

import re
from collections.abc import Mapping

_SIMPLE_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*)?\.[\w-]+", re.IGNORECASE)  # .old, span.old
_LOOKS = re.compile("line-through|vertical-align:su(?:per|b)")


class StyleSheets:
    """Only struck and raised text. What a class hides, a script or a wider screen may show."""

    def __init__(self) -> None:
        self._rules: dict[str, str] = {}

    def add(self, css: str) -> None:
        for rule in re.sub(r"<!--|/\*[^*]{0,500}\*/", "", css).split("}"):
            selectors, _, body = rule.rpartition("{")
            looks = ";".join(_LOOKS.findall(body.replace(" ", "").lower()))
            for selector in map(str.strip, selectors.split(",") if looks else ()):
                if _SIMPLE_SELECTOR.fullmatch(selector):
                    self._rules[selector] = looks

    def style(self, tag: str, attributes: Mapping[str, str]) -> str:
        """The element's declarations, in lower case and without spaces."""
        classes = attributes.get("class", "").split() if self._rules else []
        found = (self._rules.get(f"{kind}.{name}", "") for name in classes for kind in ("", tag))
        return ";".join([*found, attributes.get("style", "").replace(" ", "").lower()])
