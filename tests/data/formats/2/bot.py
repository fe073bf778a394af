"""Makes each kind of call that release 0.2 could record."""

import json
import os
import urllib.request


def post(path, **body):
    headers = {"Authorization": "Bearer " + os.environ["BOT_KEY"], "Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["BOT_URL"] + path, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request).read().decode()


def chat(messages, **more):
    reply = post("/chat/completions", model="stand-in", messages=messages, **more)
    return json.loads(reply)["choices"][0]["message"]


def answer(message):
    asked = [{"role": "user", "content": message}]
    embedded = json.loads(post("/embeddings", model="stand-in-vectors", input=["north", "south", message]))
    assert [len(one["embedding"]) for one in embedded["data"]] == [4, 4, 4]
    assert "[DONE]" in post("/chat/completions", model="stand-in", messages=asked, stream=True)
    assert "end_turn" in post("/messages", model="stand-in", messages=asked, max_tokens=64)
    assert "output_text" in post("/responses", model="stand-in", input=asked)
    tool = {"type": "function", "function": {"name": "get_order", "parameters": {"type": "object"}}}
    called = chat(asked, tools=[tool])["tool_calls"][0]
    result = {"role": "tool", "tool_call_id": called["id"], "content": "shipped"}
    chat([*asked, {"role": "assistant", "tool_calls": [called]}, result], tools=[tool])
    chat(asked)
    return {"text": chat(asked)["content"], "vector": embedded["data"][2]["embedding"]}


def leaky(message):
    """Release 0.2 wrote a key that stood in a prompt to the recordings."""
    note = f"The search at https://search.test/?api_key={os.environ['SEARCH_API_KEY']} failed."
    return chat([{"role": "system", "content": note}, {"role": "user", "content": message}])["content"]
