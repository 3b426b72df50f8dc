"""Write a SYNTHETIC loan book and new applicants. No row describes a real person.

The South is poorer and riskier by construction. In synthetic_loans.csv everyone has an outcome, as
if a trial had lent to all. synthetic_applications.csv is as a real lender's book: it has outcomes
only for those who were approved. synthetic_next.csv has the next applicants with today's decision,
and synthetic_later.csv how each of their loans would end.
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


def applications(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Today goes by the income and an interview, which no column holds, and overlooks the debts."""
    book = applicants(rows, rng).drop(columns="default_risk")
    book["debt_ratio"] = rng.beta(2, 5, rows).round(2)
    book["late_payments"] = rng.poisson(0.5, rows)
    interview, wealth = rng.normal(size=rows), np.log(book["income"]) - 10.5
    shown = 4 * book["debt_ratio"] + 0.6 * book["late_payments"]
    log_odds = -3.9 + shown - 0.8 * wealth - 0.6 * interview
    book["status"] = np.where(rng.logistic(size=rows) < log_odds, "defaulted", "repaid")
    merit = 1.5 * wealth + interview - 0.3 * book["late_payments"] + rng.normal(size=rows)
    return book.assign(today=np.where(merit > -0.7, "approved", "refused"))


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

    past, later = (both := applications(32_000, rng))[:8000], both[8000:]
    past = past.assign(status=past["status"].where(past["today"] == "approved"))
    past.to_csv(options.folder / "synthetic_applications.csv", index=False)
    later.drop(columns="status").to_csv(options.folder / "synthetic_next.csv", index=False)
    later[["id", "status"]].to_csv(options.folder / "synthetic_later.csv", index=False)


if __name__ == "__main__":
    main()
