"""SQL queries over a small table, keyed by running them in SQLite."""

from contextlib import closing
from typing import NamedTuple

from . import Draws

# Each makes a new `val` from the table before it, which is called `x`.
VALUES = (
    "x.val * {k} + x.id",
    "SUM(x.val) OVER (PARTITION BY x.grp ORDER BY x.id)",
    "COALESCE(LAG(x.val) OVER (ORDER BY x.id), 1) * {k} + x.val",
    "x.val * RANK() OVER (PARTITION BY x.grp ORDER BY x.val)",
    "x.val * COALESCE((SELECT y.val FROM {table} y WHERE y.id = x.val % {rows} + 1), {k})",
)


class Level(NamedTuple):
    rows: int
    steps: int = 0
    modulus: int = 20
    nulls: int = 0


LEVELS = {
    1: Level(3),
    2: Level(5),
    3: Level(6, steps=1, modulus=23, nulls=1),
    4: Level(10, steps=3, modulus=97, nulls=1),
    5: Level(20, steps=8, modulus=9973, nulls=2),
}


def query_question(draws: Draws, difficulty: int) -> tuple[str, list[int]]:
    """The question, and its answer followed by those that the query gives on three other tables."""
    level = LEVELS[difficulty]
    while True:
        query = _query(draws, difficulty)
        tables = [_table(draws, level) for _ in range(4)]
        results = [_result(table, query) for table in tables]
        if len(set(results)) == 4 and all(results):
            return f"What does the query return in SQLite?\n\n```sql\n{tables[0]}\n{query}\n```", results


def _table(draws: Draws, level: Level) -> str:
    empty = draws.sample(range(level.rows), level.nulls)
    values = [
        "NULL" if place in empty else draws.between(1, level.modulus - 1) for place in range(level.rows)
    ]
    rows = ", ".join(f"({place}, '{draws.pick('pq')}', {value})" for place, value in enumerate(values, 1))
    return f"CREATE TABLE t0 (id INT, grp TEXT, val INT);\nINSERT INTO t0 VALUES {rows};"


def _query(draws: Draws, difficulty: int) -> str:
    level = LEVELS[difficulty]
    if difficulty == 1:
        return f"SELECT val FROM t0 WHERE id = {draws.between(1, level.rows)};"
    steps = []
    for place in range(level.steps):
        value = draws.pick(VALUES).format(k=draws.between(2, 9), table=f"t{place}", rows=level.rows)
        steps.append(f"t{place + 1} AS (SELECT id, grp, ({value}) % {level.modulus} AS val FROM t{place} x)")
    last = f"SELECT SUM(val) FROM t{level.steps} WHERE grp = '{draws.pick('pq')}' OR val % 3 = 0;"
    return "WITH " + ",\n".join(steps) + f"\n{last}" if steps else last


def _result(table: str, query: str) -> int:
    import sqlite3  # only generated runs need it, and some builds of Python lack it

    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(table)
        return database.execute(query).fetchone()[0] or 0
