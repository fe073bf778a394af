import asyncio
import os

import litellm

litellm.telemetry = False
URL, KEY = os.environ["STAND_IN"], os.environ["STAND_IN_KEY"]
GEMINI = {"model": "gemini/gemini-2.5-flash", "api_base": f"{URL}/v1beta", "api_key": KEY}
AWS = {"aws_access_key_id": "dummy", "aws_secret_access_key": KEY, "aws_region_name": "us-east-1"}
MODELS = {
    "gemini": GEMINI,
    "async": GEMINI,
    "bedrock": {"model": "bedrock/amazon.nova-pro-v1:0", "aws_bedrock_runtime_endpoint": URL, **AWS},
    "ollama": {"model": "ollama_chat/llama3", "api_base": URL},
    "cohere": {"model": "cohere_chat/command-a-03-2025", "api_base": f"{URL}/v2/chat", "api_key": KEY},
}


def answer(way):
    asked = MODELS[way.removesuffix("_stream")] | {"messages": [{"role": "user", "content": way}]}
    if way.endswith("_stream"):
        return "".join(
            piece.choices[0].delta.content or "" for piece in litellm.completion(**asked, stream=True)
        )
    reply = asyncio.run(litellm.acompletion(**asked)) if way == "async" else litellm.completion(**asked)
    return reply.choices[0].message.content
