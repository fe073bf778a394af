"""Our batch requests against those of the makers' own SDKs, and the stand-in's answers against their types."""

import asyncio
import json
from contextlib import aclosing
from urllib.parse import urlsplit

import anthropic
import openai
import pytest
from anthropic.types import messages
from batch_server import BatchServer
from wire_helpers import fits, sdk_type

from harness._core.parts import ToolSpec
from harness._core.types import Message, Model, Request
from harness._protocols.batch_api import batch_api
from harness._protocols.presets import custom, with_protocol

TOOL = ToolSpec("look_up", "Looks up", '{"type": "object", "properties": {}}')


@pytest.fixture
def provider():
    with BatchServer() as server:
        yield server
        server.shutdown()


def round_trip(provider, protocol):
    model = Model("m", "m", with_protocol(custom(urlsplit(provider.url)), protocol), 50)
    request = Request(model, (Message("system", "Be brief"), Message("user", "Ça\u2028va?")), tools=(TOOL,))
    api = batch_api(request, "k" * 20, 20)

    async def steps():
        lines = [api.line("a-1", request)]
        status = await api.status(await api.create(lines, await api.upload(lines)))
        assert await api.find(status.file, 1, status.created) == [status.id]
        async with aclosing(api.results(status)) as results:
            return [(id_, api.reply(request, line).text) async for id_, line in results]

    assert asyncio.run(steps()) == [("a-1", "yes")]
    ours, provider.calls = provider.calls, []
    return ours


def routes(calls):
    return {(step, url.replace("job1", "job0")) for step, url, _, _ in calls}


@pytest.mark.parametrize(
    ("protocol", "path"), [("openai-chat", "chat/completions"), ("openai-responses", "responses")]
)
def test_openai(provider, protocol, path):
    ours = round_trip(provider, protocol)
    (job,) = provider.jobs
    (line,) = job["lines"]
    assert fits(job["order"], openai.types.BatchCreateParams)
    assert fits(line["body"], sdk_type(protocol))
    assert line | {"body": 0} == {"custom_id": "a-1", "method": "POST", "url": f"/v1/{path}", "body": 0}
    assert job["order"]["endpoint"] == line["url"]
    openai.types.Batch.model_validate(provider.shown(job, claude=False, ended=True))
    with openai.OpenAI(base_url=provider.url, api_key="k" * 20) as client:
        client.files.create(
            file=("requests.jsonl", provider.files["file-0"].encode(), "application/octet-stream"),
            purpose="batch",
        )
        client.files.content(client.batches.retrieve(client.batches.create(**job["order"]).id).output_file_id)
        client.batches.list(limit=100)
    assert routes(ours) == routes(provider.calls)
    (mine, theirs) = (
        (headers["authorization"], data.replace(headers["content-type"].partition("=")[2].encode(), b""))
        for _, _, headers, data in (ours[0], provider.calls[0])
    )
    assert mine == theirs


def test_anthropic(provider):
    ours = round_trip(provider, "anthropic-messages")
    (job,) = provider.jobs
    assert fits(job["order"], messages.BatchCreateParams)
    assert not fits({"requests": [{"custom_id": "a", "params": {"model": "m"}}]}, messages.BatchCreateParams)
    messages.MessageBatch.model_validate(provider.shown(job, claude=True, ended=True))
    messages.MessageBatchIndividualResponse.model_validate(json.loads(provider.files["job0-output"]))
    with anthropic.Anthropic(base_url=provider.url.removesuffix("/v1"), api_key="k" * 20) as client:
        batches = client.messages.batches
        assert [one.custom_id for one in batches.results(batches.create(**job["order"]).id)] == ["a-1"]
        batches.list(limit=100)
    assert routes(ours) == routes(provider.calls)
    assert all({"x-api-key", "anthropic-version"} <= headers.keys() for _, _, headers, _ in ours)
