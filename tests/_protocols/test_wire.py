"""What is sent to each provider, and what is read from its replies. No sockets here."""

import json
import random
from dataclasses import asdict, replace

import pytest

from conftest import ROOT
from harness._core.errors import Fault
from harness._core.types import Message, Request
from harness._protocols.anthropic_messages import AnthropicMessages
from harness._protocols.catalogue import Catalogue
from harness._protocols.openai_chat import OpenAiChat
from harness._protocols.reader import Reader
from harness._text.reasoning import split_reasoning

OWN = ROOT / "tests" / "data" / "wire"
ENTRIES = json.loads((OWN / "index.json").read_bytes())["responses"]
STREAMS = [entry for entry in ENTRIES if entry["file"].endswith(".sse") and "text" in entry["expected"]]
EVENTS = {"content-type": "text/event-stream; charset=utf-8"}
QUESTION = (Message("system", "Be brief."), Message("user", "Notes.\n\nMore notes.\n\nWhen is low tide?\n"))


def model(provider, id_="maker/big", **settings):
    return replace(Catalogue({}).resolve(f"{provider}:{id_}", base_url=None, environ={}), **settings)


def read(provider, body, status=200, headers=None, step=None, **settings):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    reader = Reader(Request(model(provider, **settings), QUESTION), status, headers or {})
    for start in range(0, len(data), step or len(data) or 1):
        reader.feed(data[start : start + (step or len(data))])
    return reader.result()


def fault_of(*args, **kwargs):
    with pytest.raises(Fault) as caught:
        read(*args, **kwargs)
    return caught.value


def headers_of(entry):
    return EVENTS if entry["file"].endswith(".sse") else {}


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_own_bodies(entry, step):
    arguments = (
        entry["provider"],
        (OWN / entry["file"]).read_bytes(),
        entry["status"],
        headers_of(entry),
        step,
    )
    expected = entry["expected"]
    if "fault" in expected:
        fault = fault_of(*arguments)
        assert fault.kind == expected["fault"]
        assert expected["says"] in str(fault)
        assert (fault.usage and fault.usage.cost_usd) == expected.get("billed")
    else:
        reply = asdict(read(*arguments))
        assert {key: reply[key] for key in expected} == expected


def test_bodies_recorded_from_real_providers(shared_data):
    entries = json.loads((shared_data / "wire" / "index.json").read_bytes())["responses"]
    assert len(entries) == 15
    for entry in entries:
        provider = "anthropic" if entry["protocol"] == "anthropic-messages" else "openrouter"
        body = (shared_data / "wire" / entry["file"]).read_bytes()
        arguments, expected = (provider, body, entry["http_status"], headers_of(entry)), entry["expected"]
        if expected["error_kind"] == "rate_limit":
            fault = fault_of(*arguments)
            assert (fault.kind, fault.usage) == ("rate_limit", None)
            assert "rate-limited upstream" in str(fault)
            continue
        reply = read(*arguments)
        keys = [key for key in expected if key in asdict(reply)]
        assert len(keys) == 7
        assert {key: getattr(reply, key) for key in keys} == {key: expected[key] for key in keys}, entry[
            "file"
        ]
        assert reply.text[:40] == expected["text_prefix"]
        billed = reply.cost_usd if reply.cost_origin == "billed" else None
        assert billed == expected.get("upstream_cost_usd", expected["billed_cost_usd"])


@pytest.mark.parametrize("entry", STREAMS, ids=lambda entry: entry["file"])
def test_a_stream_cut_anywhere_gives_the_whole_answer_or_a_passing_fault(entry):
    body = (OWN / entry["file"]).read_bytes()
    outcomes = set()
    for end in range(len(body) + 1):
        try:
            outcomes.add(read(entry["provider"], body[:end], headers=EVENTS).text)
        except Fault as fault:
            outcomes.add(fault.kind)
    assert outcomes == {"transient", entry["expected"]["text"]}


@pytest.mark.parametrize(
    ("change", "headers"),
    [
        (lambda body: body.replace(b"\n", b"\r\n"), EVENTS),
        (lambda body: body.replace(b"\n\n", b"\n"), EVENTS),
        (lambda body: body.replace(b"data: ", b"data:"), EVENTS),
        (lambda body: body.replace(b', "choices"', b',\ndata: "choices"'), EVENTS),
        (lambda body: body.replace(b"data: [DONE]", b"").strip(), EVENTS),
        (lambda body: body, {"content-type": "text/plain"}),
    ],
)
def test_streams_in_other_spellings(change, headers):
    reply = read("openrouter", change((OWN / "openrouter-stream.sse").read_bytes()), headers=headers)
    assert (reply.text, reply.output_tokens) == ("Low tide.", 40)


def test_a_garbled_event_is_not_passed_over():
    body = (OWN / "openrouter-stream.sse").read_bytes().replace(b'"Low "}', b'"Low')
    assert fault_of("openrouter", body, headers=EVENTS).kind == "transient"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b" \n \n",
        b"<html><title>Sign in</title></html>",
        b'{"choices": [{"message": {"content": "Lo',
        b"[" * 100_000,
        b"null",
        {"choices": []},
        {"error": "busy"},
        {"error": {"code": 400, "message": "Something broke"}},
        {"choices": [{"message": {"content": " \n"}, "finish_reason": "stop"}]},
        {"choices": [{"message": {"content": "<think>Hm.</think>"}, "finish_reason": "stop"}]},
        {"choices": [{"message": {"content": "Lo"}, "finish_reason": "insufficient_system_resource"}]},
    ],
    ids=lambda body: str(body)[:40],
)
def test_a_200_without_a_reply_is_worth_another_try(body):
    assert fault_of("openrouter", body).kind == "transient"


def test_an_empty_reply_keeps_its_bill():
    usage = fault_of("openrouter", {"choices": [], "usage": {"prompt_tokens": 7, "cost": 0.5}}).usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost_usd) == (7, None, 0.5)


def test_padding_and_lone_surrogates():
    body = b'\n  \n{"choices": [{"message": {"content": "a\\ud83db\xff", "reasoning": "\\udc00"}}]}'
    reply = read("openrouter", body)
    assert (reply.text, reply.reasoning) == ("a\ufffdb\ufffd", "\ufffd")


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("status", "body", "kind", "says"),
    [
        (401, error("No auth"), "account", "OPENROUTER_API_KEY"),
        (200, error("No auth", code=401), "account", "OPENROUTER_API_KEY"),
        (400, {"error": "Incorrect API key provided: xa***yz"}, "account", "provided: [hidden]"),
        (402, error("Pay up"), "account", "add credit"),
        (402, error("Wait", metadata={"limit_source": "openrouter_in_flight_budget"}), "rate_limit", "Wait"),
        (400, error("Your credit balance is too low"), "account", "add credit"),
        (429, error("Limit reached in org-Ab12Cd34Ef"), "rate_limit", "reached in [hidden]"),
        (200, error("Slow down", code=429), "rate_limit", "--concurrency"),
        (403, error("Refused", metadata={"reasons": ["violence"]}), "request", "content"),
        (403, error("Not in your region"), "model", "denied access"),
        (403, b"<html><title>Just a moment</title></html>", "transient", "Just a moment"),
        (404, error("No endpoints found"), "model", "'maker/big'"),
        (400, error("maker/big is not a valid model ID"), "model", "does not serve"),
        (400, error("Only 1 is supported", param="temperature"), "model", "setting 'temperature'"),
        (400, error("'max_tokens' is refused; use 'max_completion_tokens'"), "model", "setting 'max_tokens'"),
        (422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra"}]}, "model", "without --stream"),
        (
            400,
            error("Failed", metadata={"raw": json.dumps(error("No `temperature`"))}),
            "model",
            "'temperature'",
        ),
        (400, error("Over the context length; lower max_tokens"), "request", "too long"),
        (413, b"<h1>Too large</h1>", "request", "too long"),
        (400, error("Odd"), "request", "Odd"),
        (400, error("Could not finish the message because max_tokens was reached"), "request", "raise max_"),
        (400, error("Odd", availability={"retryable": True}), "transient", "Odd"),
        (503, error("Gone", availability={"retryable": False}), "request", "Gone"),
        (408, b"", "transient", "HTTP 408"),
        (500, error("one\n\x1b[2Jtwo"), "transient", "one \ufffd[2Jtwo"),
        (502, b"<html><h1>Bad gateway</h1></html>", "transient", "Bad gateway"),
    ],
)
def test_errors_are_told_apart(status, body, kind, says):
    fault = fault_of("openrouter", body, status)
    assert fault.kind == kind
    assert says in str(fault)


def test_gemini_gives_its_wait_in_the_body():
    body = [error("Slow down", code=429, details=[{"@type": "QuotaFailure"}, {"retryDelay": "34.5s"}])]
    assert fault_of("gemini", body, 429).retry_after == 34.5
    assert fault_of("gemini", body, 429, {"retry-after": "2"}).retry_after == 2


def test_groq_has_its_own_place_for_a_streams_usage():
    last = {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}
    last["x_groq"] = {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}
    reply = read("openai", f"data: {json.dumps(last)}\n\n".encode(), headers=EVENTS)
    assert (reply.input_tokens, reply.output_tokens) == (5, 2)


@pytest.mark.parametrize(
    ("reason", "kind"), [("schema_enforcement_failed", "transient"), ("pause_turn", "request")]
)
def test_an_unfinished_anthropic_reply_is_a_billed_fault(reason, kind):
    body = {"content": [{"type": "text", "text": "{"}], "stop_reason": reason, "usage": {"output_tokens": 9}}
    fault = fault_of("anthropic", body)
    assert (fault.kind, fault.usage.output_tokens) == (kind, 9)


@pytest.mark.parametrize(
    ("steps", "tokens", "cost"),
    [
        ([{"type": "compaction", "input_tokens": 60_000, "output_tokens": 2000}, "top"], 60_200, 0.21075),
        ([{"type": "compaction", "input_tokens": 60_000, "output_tokens": 2000}], 60_200, 0.21075),
        (
            [
                "top",
                {
                    "type": "advisor_message",
                    "model": "claude-opus-4-7",
                    "input_tokens": 1000,
                    "output_tokens": 100,
                },
            ],
            1200,
            0.00825,
        ),
        (["top"], 200, 0.00075),
    ],
)
def test_anthropic_iterations_count_and_cost_at_their_own_models_price(steps, tokens, cost):
    top = {"input_tokens": 200, "output_tokens": 10}
    usage = top | {"iterations": [top | {"type": "message"} if step == "top" else step for step in steps]}
    body = {"content": [{"type": "text", "text": "Hi"}], "usage": usage}
    reply = read("anthropic", body, id_="claude-sonnet-4-6")
    assert (reply.input_tokens, reply.cost_usd) == (tokens, pytest.approx(cost))


JUNK = [None, True, -1, 1e999, float("nan"), 10**400, "", "x", "\ud800", [], [[]], ["x"], {}, {"a": {}}, [{}]]


def mangle(value, rng):
    if rng.random() < 0.1:
        return rng.choice(JUNK)
    if isinstance(value, dict):
        return {key: mangle(inner, rng) for key, inner in value.items() if rng.random() > 0.05}
    return [mangle(inner, rng) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_mangled_bodies_give_a_sound_reply_or_a_fault(entry):
    rng = random.Random(entry["file"])
    text, headers = (OWN / entry["file"]).read_text(encoding="utf-8"), headers_of(entry)
    events = [line[6:] for line in text.splitlines() if line.startswith("data: {")] if headers else [text]
    for _ in range(150):
        parts = [json.dumps(mangle(json.loads(event), rng)) for event in events]
        body = "".join(f"data: {part}\n\n" for part in parts) if headers else parts[0]
        try:
            reply = read(entry["provider"], body.encode(), rng.choice([200, 200, 400, 500]), headers)
        except Fault as fault:
            message, reply = str(fault), fault.usage
        else:
            message = json.dumps(asdict(reply), allow_nan=False, ensure_ascii=False)
        assert "\n" not in message.encode().decode()
        counts = [count for key, count in asdict(reply).items() if "tokens" in key] if reply else []
        assert all(count is None or (type(count) is int and count >= 0) for count in counts)


def body_for(provider, *, stream=False, shared=False, **settings):
    protocol = AnthropicMessages() if provider == "anthropic" else OpenAiChat()
    return protocol.build(Request(model(provider, **settings), QUESTION, shared_prefix=shared), stream=stream)


def test_only_what_is_set_is_sent():
    messages = [{"role": message.role, "content": message.content} for message in QUESTION]
    assert body_for("ollama") == {"model": "maker/big", "messages": messages, "max_tokens": 4096}
    assert body_for("ollama", temperature=0.0, extra_body={"seed": 1}).items() >= {
        ("seed", 1),
        ("temperature", 0),
    }
    expected = {"model": "maker/big", "max_tokens": 4096, "system": "Be brief.", "messages": messages[1:]}
    assert body_for("anthropic") == expected


def test_each_provider_gets_its_own_words():
    assert body_for("openai")["max_completion_tokens"] == 4096
    assert "max_tokens" not in body_for("openai")
    assert body_for("openai", reasoning_effort="low")["reasoning_effort"] == "low"
    assert body_for("openrouter", reasoning_effort="low")["reasoning"] == {"effort": "low"}
    assert body_for("deepseek", reasoning_effort="none")["thinking"] == {"type": "disabled"}
    assert body_for("anthropic", reasoning_effort="low")["output_config"] == {"effort": "low"}
    assert body_for("openai", stream=True)["stream_options"] == {"include_usage": True}
    assert "stream_options" not in body_for("mistral", stream=True)
    plugins = body_for("openrouter", extra_body={"plugins": [{"id": "web"}]})["plugins"]
    assert plugins == [{"id": "web"}, {"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize(
    ("id_", "effort", "thinking", "sent_effort"),
    [
        ("claude-haiku-4-5-20251001", "medium", {"type": "enabled", "budget_tokens": 2048}, None),
        ("claude-sonnet-4-20250514", "minimal", {"type": "enabled", "budget_tokens": 1024}, None),
        ("claude-haiku-4-5", "none", {"type": "disabled"}, None),
        ("claude-opus-4-7", "minimal", {"type": "adaptive"}, "low"),
        ("claude-opus-5", "none", {"type": "disabled"}, None),
        ("claude-opus-5-5", "none", None, "low"),
        ("claude-sonnet-5-6", "none", None, "low"),
        ("claude-fable-5-2", "none", None, "low"),
        ("claude-sonnet-4-6", "xhigh", {"type": "adaptive"}, "high"),
        ("claude-opus-4-7", "xhigh", {"type": "adaptive"}, "xhigh"),
        ("claude-haiku-5-5", "max", {"type": "adaptive"}, "max"),
    ],
)
def test_each_claude_gets_the_thinking_that_it_accepts(id_, effort, thinking, sent_effort):
    body = body_for("anthropic", id_=id_, reasoning_effort=effort)
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (thinking, sent_effort)


def test_opencode_gets_one_session_for_a_conversation():
    def session(*messages):
        return OpenAiChat().headers(Request(model("opencode"), messages), "k")["x-opencode-session"]

    later = (*QUESTION, Message("assistant", "At six."), Message("user", "Sure?"))
    assert session(*QUESTION) == session(*later) != session(Message("user", "Another"))


def test_a_shared_prefix_is_marked_for_anthropic_models_alone():
    mark = {"type": "text", "cache_control": {"type": "ephemeral"}}
    system = [mark | {"text": "Be brief."}]
    user = [mark | {"text": "Notes.\n\nMore notes.\n\n"}, {"type": "text", "text": "When is low tide?\n"}]
    direct = body_for("anthropic", shared=True)
    assert (direct["system"], direct["messages"][0]["content"]) == (system, user)
    routed = body_for("openrouter", id_="anthropic/big", shared=True)
    assert [message["content"] for message in routed["messages"]] == [system, user]
    assert body_for("openrouter", shared=True) == body_for("openrouter")


@pytest.mark.parametrize("text", ["One line", "Ends blank\n\n", "\n\nStarts blank"])
def test_no_blank_block_is_made(text):
    request = Request(model("anthropic"), (Message("user", text),), shared_prefix=True)
    assert AnthropicMessages().build(request, stream=False)["messages"][0]["content"] == text


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("<think>A?</think>B", "B", "A?"),
        ("\n<THINKING>\nA?\n</THINKING>\n\nB", "B", "A?"),
        ("[THINK]A?[/THINK]B", "B", "A?"),
        ("<think>A", "", "A"),
        ("A?</think>\nB", "B", "A?"),
        ("<think></think>B", "B", ""),
        ("<think>a ` b</think>Use `B`", "Use `B`", "a ` b"),
        ("<think>A?</think>B\n<think>C?</think>D", "B\nD", "A?\n\nC?"),
        ("<think>A?</think><think>C", "", "A?\n\nC"),
    ],
)
def test_reasoning_is_split_off(text, answer, reasoning):
    assert split_reasoning(text) == (answer, reasoning)


@pytest.mark.parametrize(
    "text",
    [
        " B \n",
        "Models open with a <think> tag.",
        "Use `<think>` and `</think>`.",
        "```\n<think>x</think>\n```",
    ],
)
def test_an_answer_about_tags_is_left_alone(text):
    assert split_reasoning(text) == (text, "")
