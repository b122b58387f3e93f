"""Publish the notebooks, drop Quarto's unused CDN scripts, and check the links."""

import re
import shutil
import sys
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

SITE, NOTEBOOKS = Path("_docs"), Path("nbs")

# Quarto adds these to any page with a table, in case it needs them.
UNUSED_SCRIPTS = re.compile(
    r'<script[^>]*src="https://[^"]*(require|jquery|polyfill)[^>]*></script>'
    r"|<script[^>]*>define\('jquery'.*?</script>"
)


class PageParser(HTMLParser):
    """The ids of a page, and its links with whether a browser loads them."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.ids: set[str | None] = set()
        self.links: list[tuple[str, bool]] = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Record a tag's id and target."""
        attributes = dict(attrs)
        self.ids.add(attributes.get("id"))
        if target := attributes.get("src") or attributes.get("href"):
            self.links.append((target, tag != "a"))


parse_page = cache(PageParser)


def publish_notebook(notebook: Path) -> None:
    """Copy a notebook beside its page, and link to it."""
    copy = SITE / notebook.relative_to(NOTEBOOKS)
    stem = re.sub(r"^\d+_", "", copy.stem)  # as nbdev names the page
    page = copy.with_name(f"{stem}.html")
    shutil.copyfile(notebook, copy)
    link = (
        f'<p class="download"><a href="{copy.name}" download>Download this '
        "notebook</a></p>"
    )
    html = UNUSED_SCRIPTS.sub("", page.read_text(encoding="utf-8"))
    if link not in html:
        html = html.replace("</main>", f"{link}</main>")
    page.write_text(html, encoding="utf-8")


def find_link_errors(page: Path) -> list[str]:
    """List a page's broken links, and the resources that it loads from other hosts."""
    errors = []
    for link, is_loaded in parse_page(page).links:
        url = urlsplit(link)
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        if url.netloc and is_loaded:
            errors.append(f"{page} loads {link}")
        elif url.scheme or url.netloc:
            continue
        elif not target.exists() or (
            url.fragment
            and target.suffix == ".html"
            and unquote(url.fragment) not in parse_page(target).ids
        ):
            errors.append(f"{page} has a broken link: {link}")
    return errors


if __name__ == "__main__":
    for notebook in [*NOTEBOOKS.glob("*.ipynb"), *NOTEBOOKS.glob("[a-z]*/*.ipynb")]:
        publish_notebook(notebook)
    pages = SITE.rglob("*.html")
    errors = [error for page in pages for error in find_link_errors(page)]
    sys.exit("\n".join(errors) or 0)
