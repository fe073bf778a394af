import json
import os

import boto3

client = boto3.client(
    "bedrock-runtime",
    region_name="us-east-1",
    endpoint_url=os.environ["STAND_IN"],
    aws_access_key_id="dummy",
    aws_secret_access_key=os.environ["STAND_IN_KEY"],
)
TOOLS = {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": {"type": "object"}}}}]}


def converse(way, messages):
    asked = {"modelId": "amazon.nova-pro-v1:0", "messages": messages} | (
        {"toolConfig": TOOLS} if "tool" in way else {}
    )
    if "stream" not in way:
        return client.converse(**asked)["output"]["message"]["content"][0]
    events = list(client.converse_stream(**asked)["stream"])
    pieces = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
    if "text" in pieces[0]:
        return {"text": "".join(piece["text"] for piece in pieces)}
    arguments = json.loads("".join(piece["toolUse"]["input"] for piece in pieces))
    return {"toolUse": events[1]["contentBlockStart"]["start"]["toolUse"] | {"input": arguments}}


def answer(way):
    if way == "embed":
        reply = client.invoke_model(
            modelId="amazon.titan-embed-text-v2:0", body=json.dumps({"inputText": way})
        )
        return str(json.load(reply["body"])["embedding"])
    if "claude" in way:
        body = {
            "anthropic_version": "bedrock-2023-05-31",
            "max_tokens": 20,
            "messages": [{"role": "user", "content": "Hi"}],
        }
        asked = {"modelId": "anthropic.claude-sonnet-4-5-20250929-v1:0", "body": json.dumps(body)}
        if way == "claude":
            return json.load(client.invoke_model(**asked)["body"])["content"][0]["text"]
        events = list(client.invoke_model_with_response_stream(**asked)["body"])
        return json.loads(events[1]["chunk"]["bytes"])["content_block"]["text"]
    messages = [{"role": "user", "content": [{"text": way}]}]
    while "toolUse" in (block := converse(way, messages)):
        result = {"toolResult": {"toolUseId": block["toolUse"]["toolUseId"], "content": [{"text": "sunny"}]}}
        messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]
    return block["text"]
