"""A Pydantic AI agent for a made-up shop. It knows nothing of the harness."""

import os
import sqlite3

import payments
from pydantic_ai import Agent, RunContext, ToolOutput, UsageLimitExceeded, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

EXPRESS_FEE = 5
LIMITS = UsageLimits(request_limit=3)
INSTRUCTIONS = {
    "short": "You help the customers of a shop.",
    "strict": (
        "You help the customers of a shop. Call refund only if the customer asks for money back. "
        "Call ship_express only if they ask for faster delivery. For any other question, call order_status."
    ),
}

provider = OpenAIProvider(base_url=os.environ.get("SHOP_URL", "http://127.0.0.1:8080/v1"), api_key="unused")
model = OpenAIChatModel("smollm2-1.7b", provider=provider)
settings = {"temperature": 0, "max_tokens": 64}


async def order_status(context: RunContext[sqlite3.Connection], order_id: str) -> str:
    """Tell where an order is."""
    order = context.deps.execute("SELECT status FROM orders WHERE id = ?", [order_id]).fetchone()
    return f"The order is {order[0]}." if order else "There is no such order."


async def refund(context: RunContext[sqlite3.Connection], order_id: str) -> str:
    """Give the customer their money back."""
    update = "UPDATE orders SET status = 'refunded' WHERE id = ? AND status = 'delivered' RETURNING price"
    if not (order := context.deps.execute(update, [order_id]).fetchone()):
        return "This order cannot be refunded."
    payments.refund_card(order_id, order[0])
    return f"Refunded ${order[0]}."


async def ship_express(context: RunContext[sqlite3.Connection], order_id: str) -> str:
    """Deliver an order faster, for a fee."""
    update = "UPDATE orders SET status = 'on its way by express' WHERE id = ? AND status = 'packed'"
    if not context.deps.execute(update, [order_id]).rowcount:
        return "This order cannot be sent by express."
    payments.charge_card(order_id, EXPRESS_FEE)
    return f"It will arrive tomorrow. The fee was ${EXPRESS_FEE}."


agent = Agent(
    model,
    deps_type=sqlite3.Connection,
    tools=[order_status],
    # A tool that moves money ends the run, and what it returns is the answer.
    output_type=[ToolOutput(refund, name="refund"), ToolOutput(ship_express, name="ship_express"), str],
    model_settings=settings,
)


async def answer(message: str, db: sqlite3.Connection, instructions: str) -> str:
    try:
        result = await agent.run(
            message, deps=db, instructions=INSTRUCTIONS[instructions], usage_limits=LIMITS
        )
    except UsageLimitExceeded:
        return "A colleague will write to you about this."
    return result.output


def subject_line(complaint: str) -> str:
    """The subject of a ticket for the shop's staff."""
    writer = Agent(model, instructions="Summarize the complaint in five words.", model_settings=settings)
    return writer.run_sync(complaint).output
