import asyncio
import os

import ollama

client = ollama.Client(os.environ["STAND_IN"])


def weather(city: str) -> str:
    """Today's weather."""
    return "sunny"


def answer(way):
    messages = [{"role": "user", "content": way}]
    if way == "stream":
        return "".join(piece.message.content for piece in client.chat("llama3", messages, stream=True))
    if way == "async":
        return asyncio.run(
            ollama.AsyncClient(os.environ["STAND_IN"]).chat("llama3", messages)
        ).message.content
    if way == "embed":
        return str(client.embed("llama3", way).embeddings[0])
    while (said := client.chat("llama3", messages, tools=[weather] * (way == "tool")).message).tool_calls:
        result = weather(**said.tool_calls[0].function.arguments)
        messages += [said, {"role": "tool", "tool_name": "weather", "content": result}]
    return said.content
