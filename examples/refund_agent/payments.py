"""The payment provider. Tests replace these functions, so the real ones refuse to run."""


def charge_card(order_id: str, dollars: int) -> None:
    raise RuntimeError("this would charge a real card")


def refund_card(order_id: str, dollars: int) -> None:
    raise RuntimeError("this would refund a real card")
