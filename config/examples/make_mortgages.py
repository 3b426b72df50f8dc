"""Write SYNTHETIC mortgage applications to data/, for docs/audit.md. No row is a real person.

By construction, Black and Hispanic applicants have lower incomes and more late payments. Only Black
applicants are also judged more harshly, and pay 0.2 points more, than others who are like them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS, RACES = 6000, np.array(["White", "Black", "Hispanic"])

rng = np.random.default_rng(0)
chances = rng.dirichlet([0.3, 0.1, 0.1], ROWS)  # as a surname and an address might give them
race = RACES[rng.multinomial(1, chances).argmax(axis=1)]
white, black = race == "White", race == "Black"
income = rng.lognormal(np.where(white, 11.2, 10.9), 0.4).round(-2)
debt_ratio = rng.beta(4, 8, ROWS).round(2)
late = rng.random(ROWS) < np.where(white, 0.15, 0.3)
merit = 3.6 + 1.5 * (np.log(income) - 11) - 7 * debt_ratio - 1.5 * late
approved = rng.logistic(size=ROWS) < merit - 0.8 * black
rate = 6 + 2 * debt_ratio + 0.5 * late + 0.2 * black + rng.normal(0, 0.3, ROWS)
table = {
    "id": [f"A{number:05d}" for number in range(1, ROWS + 1)],
    "race": race,
    "sex": rng.choice(["Female", "Male"], ROWS),
    "income": income.astype(int),
    "debt_ratio": debt_ratio,
    "history": np.where(late, "late", "clean"),
    "action": np.where(approved, "approved", "denied"),
    "rate": np.where(approved, rate.round(2), np.nan),
    **{f"p_{name.lower()}": each.round(4) for name, each in zip(RACES, chances.T, strict=True)},
}
Path("data").mkdir(exist_ok=True)
pd.DataFrame(table).to_csv("data/synthetic_mortgages.csv", index=False)
