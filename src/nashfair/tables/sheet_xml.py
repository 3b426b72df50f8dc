"""What a worksheet shows and calamine leaves out: errors, unsaved formulas and leading zeros.

Tags are matched in any namespace, since Strict Open XML has its own.
"""

import posixpath
from collections.abc import Iterator
from functools import cache
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

#: A float holds every whole number of this many digits.
_EXACT_DIGITS = 15


class Shown(NamedTuple):
    #: Rows count from 1, and columns from 0.
    row: int
    column: int
    text: str
    fault: str = ""


def shown_cells(package: ZipFile, sheet: str) -> Iterator[Shown]:
    """The cells whose text is not that of calamine's value."""
    book = _parts(package, "")["officeDocument"]
    parts = _parts(package, book)
    entries = fromstring(package.read(book)).iterfind("{*}sheets/{*}sheet")
    entry = {entry.get("name"): entry for entry in entries}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    padding = _padding(fromstring(package.read(parts["styles"]))) if "styles" in parts else {}
    with package.open(parts[link]) as xml:
        for row, column, cell, space in _cells(xml):
            kind, value = cell.get("t", "n"), cell.findtext(space + "v")
            formula = cell.findtext(space + "f")
            if kind == "e":
                yield Shown(row, column, value or "#ERROR", "an error")
            elif formula is not None and not value:
                if (kind, value) != ("str", "") and cell.find(space + "is") is None:
                    yield Shown(row, column, f"={formula}", "a formula with no saved value")
            elif kind == "n" and value and value.removeprefix("-").isdigit():
                digits = padding.get(cell.get("s", "0"), 0)
                if not digits <= len(value) <= _EXACT_DIGITS:
                    yield Shown(row, column, value.zfill(digits))


def _parts(package: ZipFile, owner: str) -> dict[str, str]:
    """The paths of the parts that a part refers to, by the link's id and by its type."""
    folder, name = posixpath.split(owner)
    return {
        key: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in fromstring(package.read(posixpath.join(folder, "_rels", f"{name}.rels")))
        for key in (link.attrib["Id"], posixpath.basename(link.attrib["Type"]))
    }


def _padding(styles: Element) -> dict[str, int]:
    """For each style with a format such as 00000, the number of digits that it shows."""
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in formats}
    used = (codes.get(xf.get("numFmtId"), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): len(code) for style, code in enumerate(used) if set(code) == {"0"}}


def _cells(xml: IO[bytes]) -> Iterator[tuple[int, int, Element, str]]:
    """Each cell with its row, column and namespace. One with no address follows the last."""
    row = 0
    for _, element in iterparse(xml):
        if element.tag.endswith("}row"):
            row, column, space = int(element.get("r", row + 1)), -1, element.tag[:-3]
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = _column(letters) if letters else column + 1
                yield row, column, cell, space
            element.clear()


@cache
def _column(letters: str) -> int:
    """A column's position.

    >>> _column("A"), _column("Z"), _column("AB")
    (0, 25, 27)
    """
    return sum((int(letter, 36) - 9) * 26**k for k, letter in enumerate(reversed(letters))) - 1
