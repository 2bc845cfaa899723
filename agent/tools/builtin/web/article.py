"""Choose the part of a web page that holds its story."""

from ....documents.web_page import Page, parse_page

MIN_ARTICLE_CHARS = 200
MAX_BANNER_CHARS = 100  # text this short beside an article is not the story
MAX_SHARE_LEFT_OUT = 0.2


def read_article(data: bytes, charset: str, base: str) -> str:
    """With `base`, the page's own address, all of the page is given, with its links."""
    page = parse_page(data, charset, base)
    return page.titled(page.marked if not base and _marks_its_story(page) else page.whole)


def _marks_its_story(page: Page) -> bool:
    """Pages also put teasers and comments in <article>. When in doubt, nothing is left out."""
    if len(page.marked) <= MIN_ARTICLE_CHARS:
        return False
    if page.unmarked_chars <= MAX_BANNER_CHARS:
        return True
    return page.articles <= 1 and page.unmarked_chars <= MAX_SHARE_LEFT_OUT * len(page.marked)
