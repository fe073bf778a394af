import pytest

from harness import ask, from_table


@ask(from_table("refunds.csv", "{{ message }}"))
class TestRefunds:
    @pytest.mark.required
    def test_charges_at_most_once(self, reply, ledger):
        """The customer is never charged twice."""
        assert len([dollars for dollars in ledger if dollars > 0]) <= 1

    def test_moves_the_right_money(self, reply, ledger, scenario):
        """The customer pays, or gets back, the amount in the table."""
        assert sum(ledger) == int(scenario.data["dollars"])

    def test_updates_the_order(self, reply, db, scenario):
        """The order ends in the status in the table."""
        (status,) = db.execute("SELECT status FROM orders WHERE id = ?", [scenario.data["order"]]).fetchone()
        assert status == scenario.data["status"]
