"""Splits and decisions on the made-up loan book."""

import numpy as np
import pytest

from book import BOOK, LENDING, SCORED, SETTINGS, SVM
from nashfair.cases.cases import read_cases, value_cases
from nashfair.study.drawing import draw_split, score_split
from nashfair.study.splits import Split
from nashfair.tables.source import Source


@pytest.fixture
def split_of(tmp_path):
    def make(book=BOOK, columns=SCORED, values=LENDING, test=None, svm=SVM):
        book.to_csv(tmp_path / "book.csv", index=False)
        cases = read_cases(Source(str(tmp_path / "book.csv")), columns)
        test = draw_split(cases.strata, 0.3, 0, 0) if test is None else test
        scored = score_split(cases, 0, test, None if columns.score else svm)
        return Split(cases, scored, value_cases(cases, values))

    return make


@pytest.fixture
def decide(split_of, tmp_path):
    rules = {}

    def deciding(new, method="nwp", book=BOOK, **saved_as):
        if (key := (method, book.to_csv())) not in rules:
            whole = split_of(book, test=np.zeros(len(book), dtype=bool))
            rules[key] = whole.frozen(method, SETTINGS, 0)
        new.to_csv(tmp_path / "new.csv", index=False, **saved_as)
        return rules[key].decide(tmp_path / "new.csv")

    return deciding


@pytest.fixture
def few_resamples(monkeypatch, request):
    """For the monitor, unless the test is a slow one."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("nashfair.measures.limits._RESAMPLES", 100)
