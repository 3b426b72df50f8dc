"""Write a SYNTHETIC loan book and new applicants. No row describes a real person.

The South is poorer and riskier by construction. Everyone has an outcome, as if a trial had lent
to all; a real lender knows outcomes only for those it approved.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd


def applicants(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    south = rng.random(rows) < 0.35
    income = rng.lognormal(np.where(south, 10.3, 10.6), 0.4).round(-1)
    amount = (income * rng.uniform(0.1, 0.6, rows)).round(-1)
    log_odds = rng.normal(-2.9 + 1.5 * amount / income - 0.9 * (np.log(income) - 10.5), 1.1)
    return pd.DataFrame(
        {
            "id": [f"{number:07d}" for number in range(1, rows + 1)],
            "region": np.where(south, "South", "North"),
            "sex": rng.choice(["female", "male"], rows),
            "income": income.astype(int),
            "amount": amount.astype(int),
            "default_risk": (1 / (1 + np.exp(-log_odds))).round(4),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=8000, help="loans in the book")
    parser.add_argument("--folder", type=Path, default=Path("data"), help="where to write")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    rng = np.random.default_rng(0)
    book = applicants(options.rows, rng)
    book["status"] = np.where(rng.random(len(book)) < book["default_risk"], "defaulted", "repaid")
    book.to_csv(options.folder / "synthetic_loans.csv", index=False)
    applicants(200, rng).to_csv(options.folder / "synthetic_applicants.csv", index=False)


if __name__ == "__main__":
    main()
