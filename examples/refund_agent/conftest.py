import sqlite3
from contextlib import closing

import payments
import pytest
import shop

ORDERS = [
    ("A1", 40, "delivered"),
    ("A2", 15, "delivered"),
    ("B1", 90, "packed"),
    ("B2", 25, "packed"),
    ("C1", 60, "refunded"),
]


@pytest.fixture
def db():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE orders (id TEXT PRIMARY KEY, price INTEGER, status TEXT)")
        connection.executemany("INSERT INTO orders VALUES (?, ?, ?)", ORDERS)
        yield connection


@pytest.fixture
def ledger(monkeypatch):
    """The dollars that each payment took from the customer. A refund is negative."""
    paid = []
    monkeypatch.setattr(payments, "charge_card", lambda order_id, dollars: paid.append(dollars))
    monkeypatch.setattr(payments, "refund_card", lambda order_id, dollars: paid.append(-dollars))
    return paid


@pytest.fixture(params=["short", "strict"])
def agent(request, db, ledger):
    """The application: `pytest --app agent` compares agent[short] with agent[strict]."""
    return lambda message: shop.answer(message, db, instructions=request.param)
