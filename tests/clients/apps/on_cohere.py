import os

import cohere

client = cohere.ClientV2(os.environ["STAND_IN_KEY"], base_url=os.environ["STAND_IN"])
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]


def chat(way, messages):
    """The text, or else the tool call."""
    asked = {"model": "command-a-03-2025", "messages": messages} | ({"tools": TOOLS} if "tool" in way else {})
    if "stream" not in way:
        said = client.chat(**asked).message
        return said.tool_calls[0] if said.tool_calls else said.content[0].text
    *events, _ = client.chat_stream(**asked)
    if events[0].type == "content-delta":
        return "".join(event.delta.message.content.text for event in events)
    call, rest = (event.delta.message.tool_calls for event in events)
    return cohere.ToolCallV2(
        id=call.id, function={"name": call.function.name, "arguments": rest.function.arguments}
    )


def answer(way):
    if way == "embed":
        return str(
            client.embed(model="embed-v4.0", texts=[way], input_type="search_query").embeddings.float_[0]
        )
    if way == "rerank":
        return str(client.rerank(model="rerank-v5.0-pro", query=way, documents=["a", "b"]).results[0].index)
    messages = [{"role": "user", "content": way}]
    while not isinstance(said := chat(way, messages), str):
        messages += [
            {"role": "assistant", "tool_calls": [said]},
            {"role": "tool", "tool_call_id": said.id, "content": "sunny"},
        ]
    return said
