import re
from collections import Counter
from urllib.parse import unquote

import pytest
from support import REPOSITORY

PAGES = ["*.md", "*/README.md", "docs/**/*.md", "profiles/**/*.md", "src/**/*.md"]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """GitHub's names for a page's headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*?) *$", prose(page), re.M):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    links = re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"^\[[^^\]]+\]: +(\S+)", text, re.M)
    broken = []
    for link in links:
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            has_headings = anchor and target.suffix == ".md"
            if not target.exists() or (has_headings and anchor not in anchors(target)):
                broken.append(link)
    return broken


@pytest.mark.parametrize(
    "page",
    sorted({p.relative_to(REPOSITORY).as_posix() for own in PAGES for p in REPOSITORY.glob(own)}),
)
def test_no_link_is_broken(page):
    assert broken_links(REPOSITORY / page) == []


def test_broken_files_pictures_and_anchors_are_found(tmp_path):
    (tmp_path / "b.md").write_text("# The `paper`'s split\n## Twice\n## Twice\n```\n# code\n```\n")
    good = ["b.md", "b.md#the-papers-split", "b.md#twice-1", "#own", "https://example.org/x"]
    bad = ["c.md", "b.md#code", "b.md#twice-2", "#twice"]
    links = " ".join(f"[`text`]({link})" for link in (*good, *bad))
    (tmp_path / "a.md").write_text(f"# Own\n{links} ![a](a.png) `x[0](y)`\n\n[ref]: d.md\n")
    assert broken_links(tmp_path / "a.md") == [*bad, "a.png", "d.md"]
