"""Fills the marked blocks of ``README.md`` and ``docs/*.md`` from the committed results.

A block starts with the line ``<!-- generated: NAME -->`` and ends with ``<!-- end -->``.
"""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from autobayes.errors import UserError, unknown
from autobayes.files import write_text
from publishing import (
    benchmark_tables,
    claims,
    hbnn_tables,
    people_tables,
    reference,
    score_tables,
)
from publishing.committed import Committed
from publishing.folders import COMMITTED
from publishing.markdown import Block
from publishing.provenance import read_provenance, why_outdated

_START = "^<!-- generated"
_BLOCK = re.compile(rf"({_START}: (\w+) -->\n)((?:(?!{_START}).)*?)(^<!-- end -->)", re.M | re.S)
_STATUS = "status"
_OUTDATED = "Outdated: "


def refresh(root: Path) -> None:
    """Rewrite the blocks under ``root``, and list the outdated results."""
    results = Committed(root / COMMITTED)
    outdated = {name: why for name in results.names() if (why := why_outdated(results.root / name))}
    blocks, pages = _blocks(outdated), _pages(root)
    filled = {page: _filled(page, text, results, blocks) for page, text in pages.items()}
    for page, text in filled.items():
        if text != pages[page]:
            write_text(page, text)
            print(f"Rewrote {page}")
    print(f"{len(outdated)} of {len(results.names())} committed results are outdated.")
    for name, why in outdated.items():
        print(f"  {name}: {why}")


def differing_blocks(root: Path) -> list[str]:
    """Name the blocks that do not show the committed results. Being outdated is no difference."""
    results, blocks, pages = Committed(root / COMMITTED), _blocks({}), _pages(root)
    found = []
    for page, text in pages.items():
        pairs = zip(*map(_BLOCK.findall, (text, _filled(page, text, results, blocks))), strict=True)
        for (_, name, shown, _), (_, _, wanted, _) in pairs:
            if _comparable(name, shown) != _comparable(name, wanted):
                found.append(f"{page.relative_to(root).as_posix()}: {name}")
    return found


def _blocks(outdated: Mapping[str, str]) -> dict[str, Block]:
    own: dict[str, Block] = {_STATUS: partial(_status, outdated)}
    own |= benchmark_tables.BLOCKS | {"claims": claims.claims}
    own["python_reference"] = reference.python_reference
    return score_tables.BLOCKS | people_tables.BLOCKS | hbnn_tables.BLOCKS | own


def _status(outdated: Mapping[str, str], results: Committed) -> str:
    made: dict[str, list[str]] = {}
    checks = []
    for name in results.names():
        record = read_provenance(results.root / name)
        commit = record.get("commit", "unknown")[:7] + (", edited" if record.get("dirty") else "")
        made.setdefault(f"commit {commit}, on {record.get('device', 'unknown')}", []).append(name)
        checks += [_check(name, record["checked"])] if "checked" in record else []
    half = len(results.names()) / 2
    usual = next((origin for origin, names in made.items() if len(names) > half), None)
    lines = [f"- From {origin}: {', '.join(made[origin])}." for origin in made if origin != usual]
    if usual:
        lines.append(f"- From {usual}: {'every other result' if lines else 'every result'}.")
    lines += checks
    if outdated:
        lines.append(f"- {_OUTDATED}{', '.join(outdated)}.")
    return "\n".join(lines)


def _check(name: str, checked: Mapping[str, Any]) -> str:
    jobs = ", ".join(f"`{job.removesuffix('.json')}`" for job in checked["jobs"])
    moved = ", ".join(f"`{row}` ({100 * by:.2f})" for row, by in checked["moved"].items())
    text = f"- {name} was checked at commit {checked['commit'][:7]}: with {jobs}, "
    but = f", but for these rows, which move by up to so many points: {moved}" * bool(moved)
    return f"{text}the scores are the same{but}."


def _comparable(name: str, block: str) -> str:
    """Drop the list of outdated results, which any edit of the code may change."""
    return re.sub(rf"\n- {_OUTDATED}.*", "", block) if name == _STATUS else block


def _pages(root: Path) -> dict[Path, str]:
    files = [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]
    return {file: file.read_text(encoding="utf-8") for file in files}


def _filled(page: Path, text: str, results: Committed, blocks: Mapping[str, Block]) -> str:
    if len(_BLOCK.findall(text)) != len(re.findall(_START, text, re.M)):
        raise UserError(
            f"{page}: each block needs a line `<!-- generated: NAME -->`, and a line "
            "`<!-- end -->` before the next block."
        )
    from_page = Path(os.path.relpath(results.root, page.parent)).as_posix()

    def fill(found: re.Match[str]) -> str:
        start, name, _, end = found.groups()
        if name not in blocks:
            raise UserError(f"{page}: {unknown('block', name, blocks)}")
        body = blocks[name](results).replace(f"]({COMMITTED.as_posix()}/", f"]({from_page}/")
        return f"{start}\n{body}\n\n{end}"

    return _BLOCK.sub(fill, text)
