"""Writes loans-train.csv and loans-test.csv, a table of loans that never were."""

import csv
import math
import random
from pathlib import Path

draw = random.Random(0)
# Each job's usual income, and what it adds to the risk.
JOBS = {"clerk": (34, 0.0), "manager": (62, -0.3), "student": (14, 0.4), "trader": (45, 1.3)}


def loan(number: int) -> dict[str, object]:
    job = draw.choice(list(JOBS))
    age, months = draw.randint(19, 70), draw.choice((12, 24, 36, 48, 60))
    income = round(JOBS[job][0] * draw.lognormvariate(0, 0.3), 1)
    amount = round(2 + income * months / 160 + 3 * math.sin(age / 12) + draw.gauss(3, 1.2), 1)
    arrears = min(int(draw.expovariate(1.1)), 4)
    risk = -4.6 + 4.5 * amount / income + 1.1 * arrears + ((age - 45) / 19) ** 2 + JOBS[job][1]
    return {
        "id": f"L{number:04}",
        "age": age,
        "job": "" if draw.random() < 0.08 else job,
        "income": "NA" if draw.random() < 0.15 else income,
        "branch": draw.choice(("east", "north", "west")),
        "arrears": arrears,
        "months": months,
        "amount": amount,
        "outcome": "bad" if draw.random() < 1 / (1 + math.exp(-risk)) else "good",
    }


loans = [loan(number) for number in range(1, 1001)]
for name, rows in (("train", loans[:600]), ("test", loans[600:])):
    with Path(__file__).with_name(f"loans-{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
