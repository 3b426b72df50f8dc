"""Numbers as people write them: a decimal point or comma, thousands, a currency or per cent."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.arrays import Bools, Floats

_OTHER = {".": ",", ",": "."}
_CURRENCY = "[$€£¥]"


def _pattern(mark: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]} '][0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"


class Numerals:
    """The filled cells of a column, and which of them each decimal mark can read."""

    def __init__(self, cells: "pd.Series[str]") -> None:
        self.percent = cells.str.endswith("%").to_numpy()
        self.currencies: set[str] = set()
        if cells.str.contains("[^0-9.,eE+-]").any():
            self.currencies = {
                c for c in _CURRENCY[1:-1] if cells.str.contains(c, regex=False).any()
            }
            cells = cells.str.replace(f"{_CURRENCY} ?|%$", "", regex=True).str.replace("−", "-")
            cells = cells.str.replace("[\u00a0\u202f’]", " ", regex=True).str.strip()
        self.cells = cells
        self.readable: dict[str, Bools] = {
            mark: cells.str.fullmatch(_pattern(mark)).to_numpy() for mark in _OTHER
        }

    @property
    def numeric(self) -> Bools:
        """The cells that are numbers under either mark."""
        return self.readable["."] | self.readable[","]

    @property
    def marks(self) -> list[str]:
        """The decimal marks that read every cell."""
        return [mark for mark, cells in self.readable.items() if cells.all()]

    def having(self, marks: Iterable[str]) -> Bools:
        return self.cells.str.contains(f"[{''.join(marks)}]").to_numpy()

    def values(self, mark: str) -> Floats:
        plain = self.cells.str.replace(f"[{_OTHER[mark]} ']", "", regex=True).str.replace(mark, ".")
        if self.percent.any():  # in the text, so that 7.3% is the very float that 0.073 is
            plain = plain.mask(self.percent & ~self.having("eE"), plain + "e-2")
        numbers = pa.array(plain).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.where(self.percent & self.having("eE"), numbers / 100, numbers)
