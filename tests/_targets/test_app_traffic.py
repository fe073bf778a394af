"""What leaves an application: all that goes to a model address is recorded, and a replay refuses other hosts."""

import gzip
import json
import shutil
import socket
import sys

import pytest
from any_server import AnyServer, chat
from chat_server import completion
from made_apps import KEY, outcomes, run_app, stored, write_app

from harness._protocols.exchanges import ModelAddresses, app_call
from harness._targets.app_hooks import watching

BINARY = bytes(range(256))


@pytest.fixture
def provider(monkeypatch):
    with AnyServer() as server:
        monkeypatch.setenv("URL", server.url)
        server.reply = lambda seen: chat("ok")
        yield server


@pytest.fixture
def elsewhere(monkeypatch):
    try:
        server = AnyServer("127.0.0.2")
    except OSError:
        pytest.skip("this system has no 127.0.0.2")
    monkeypatch.setenv("ELSEWHERE", server.url)
    with server:
        yield server


def said(result):
    return " ".join(result.stdout.str().split())


def test_any_exchange_is_replayed_as_it_was_through_each_library_and_child(project, provider, monkeypatch):
    def reply(seen):
        if seen.path.endswith("/chat/completions"):
            return (
                200,
                {"x-ratelimit-remaining-tokens": 9, "set-cookie": "a=crumb", "openai-organization": "org-us"},
                chat("ok"),
            )
        if "missing" in seen.path:
            return 404, {}, {"error": "no such file"}
        return 201, {"content-type": "audio/mpeg", "x-method": seen.method}, BINARY

    provider.reply = reply
    cases = write_app(
        project,
        """
        import concurrent.futures, http.client, io, multiprocessing, urllib.request, aiohttp, httpx, requests, urllib3
        CHAT, BINARY = URL + "/v1/chat/completions", bytes(range(256))

        def through(client, name):
            reply = client.post(CHAT + "#stream", json=body(name), headers={"authorization": os.environ["OPENAI_API_KEY"]})
            assert reply.headers["x-ratelimit-remaining-tokens"] == "9"
            sound = client.post(URL + "/v1/sounds", data={"model": name}, files={"file": (str(os.getpid()), io.BytesIO(BINARY))})
            assert (sound.status_code, sound.content) == (201, BINARY)
            assert client.delete(f"{URL}/v1/files/{name}").headers["x-method"] == "DELETE"
            assert client.get(f"{URL}/v1/missing/{name}").status_code == 404
            return reply.json()["choices"][0]["message"]["content"]

        def by_httpx(): return through(httpx, "httpx")
        def by_requests(): return through(requests, "requests")

        def by_urllib3():
            assert urllib3.request("GET", URL + "/v1/urllib3").data == BINARY
            return "ok"

        def by_urllib(name="urllib"):
            with urllib.request.urlopen(f"{URL}/v1/{name}", BINARY) as reply:
                assert (reply.status, reply.headers["x-method"], reply.read()) == (201, "POST", BINARY)
            return "ok"

        def by_http_client():
            connection = http.client.HTTPConnection(URL.removeprefix("http://"))
            for path in ("/v1/first", "/v1/second"):
                connection.request("GET", path)
                assert connection.getresponse().read() == BINARY
            return "ok"

        async def by_aiohttp():
            form = aiohttp.FormData({"model": "aiohttp", "file": io.BytesIO(BINARY * 999)})
            async with aiohttp.ClientSession() as session, session.post(URL + "/v1/sounds", data=form) as reply:
                assert (await reply.read(), str(reply.url)) == (BINARY, URL + "/v1/sounds")
            return "ok"

        def by_child():
            code = "import sys, urllib.request as r; r.urlopen(sys.argv[1]); print('ok')"
            return subprocess.check_output([sys.executable, "-c", code, URL + "/v1/child"], env={}, text=True)

        def by_pools():
            for way in ("fork", "spawn"):
                with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(way)) as pool:
                    found = pool.submit(by_urllib, way).result()
            return found
        """,
    )
    with monkeypatch.context() as keys:
        keys.setenv("OPENAI_API_KEY", KEY)
        run_app(project).assert_outcomes(passed=cases)
    assert project.summary()["spent_usd"] is None
    assert len(provider.seen) == 16
    assert not any(secret in stored(project) for secret in (KEY, "crumb", "org-us"))
    run_app(project, "--replay").assert_outcomes(passed=cases)
    assert len(provider.seen) == 16


def test_a_replay_refuses_other_hosts_however_they_are_reached(project, provider, elsewhere, monkeypatch):
    cases = write_app(
        project,
        """
        import contextlib, socket, urllib.request, aiohttp, httpx, requests
        THERE = os.environ["ELSEWHERE"]
        PLACE = ("127.0.0.2", int(THERE.rpartition(":")[2]))

        def caught(reach):
            urllib.request.urlopen(URL + "/health")
            with contextlib.suppress(Exception):
                reach()
            return "ok"

        def by_httpx(): return caught(lambda: httpx.post(THERE + "/orders/refund"))
        def by_requests(): return caught(lambda: requests.post(THERE + "/orders/refund"))
        def by_socket(): return caught(lambda: socket.socket().connect_ex(PLACE))

        def by_child():
            code = f"import socket; socket.create_connection({PLACE})"
            return caught(lambda: subprocess.run([sys.executable, "-c", code]))

        def by_curl(): return caught(lambda: subprocess.run(["curl", THERE]))

        async def by_aiohttp():
            async with aiohttp.ClientSession() as session, session.get(THERE):
                return "ok"

        async def by_asyncio():
            (await asyncio.open_connection(*PLACE))[1].close()
            return "ok"
        """,
    )
    run_app(project, "--snapshot-update").assert_outcomes(passed=cases)
    assert elsewhere.connections == cases
    run_app(project, "--replay").assert_outcomes(errors=cases)
    assert all('allow_hosts = ["127.0.0.2"]' in one["detail"] for one in project.results())
    project.harness("prune")
    assert (elsewhere.connections, len(provider.seen)) == (cases, 3 * 5)
    project.write("pyproject.toml", '[tool.harness]\nallow_hosts = ["127.0.0.2"]')
    run_app(project, "--replay").assert_outcomes(passed=cases)
    assert elsewhere.connections == 2 * cases


def test_the_real_clients_with_state_signatures_and_refusals(project, provider, monkeypatch):
    def reply(seen):
        asked = json.loads(seen.body) if seen.body[:1] == b"{" else {}
        if seen.path.endswith("/conversations"):
            return {"id": f"conv_{len(provider.seen)}"}
        if asked.get("model") == "small":
            return (
                400,
                {},
                {"error": {"message": "maximum context length", "code": "context_length_exceeded"}},
            )
        if asked.get("previous_response_id"):
            return (
                404,
                {},
                {"error": {"message": "Item with id 'rs_0a1' not found.", "type": "invalid_request_error"}},
            )
        if "/responses" in seen.path:
            done = seen.method == "GET" and sum(one.path == seen.path for one in provider.seen) > 1
            output = [{"type": "message", "content": [{"type": "output_text", "text": "ok"}]}] * done
            return {
                "id": "resp_1",
                "object": "response",
                "status": "completed" if done else "queued",
                "output": output,
            }
        if seen.path.endswith("/converse"):
            usage = {"inputTokens": 5, "outputTokens": 1}
            return {
                "output": {"message": {"content": [{"text": "ok"}]}},
                "stopReason": "end_turn",
                "usage": usage,
            }
        return 200, {"content-encoding": "gzip"}, gzip.compress(json.dumps(chat("ok")).encode())

    provider.reply = reply
    cases = write_app(
        project,
        """
        import boto3, httpx, openai
        client = openai.OpenAI(base_url=URL + "/v1", api_key="unused")
        made = set()

        def by_one():
            made.add(client.conversations.create().id)
            return "ok"

        def by_another():
            return "ok" if client.conversations.create().id not in made else "shared"

        def by_fallback():
            try:
                client.chat.completions.create(**body("long") | {"model": "small"})
            except openai.BadRequestError as error:
                assert error.code == "context_length_exceeded"
                return client.chat.completions.create(**body("long")).choices[0].message.content

        def by_polling():
            try:
                client.responses.create(model="m", input="Go on", previous_response_id="resp_0")
            except openai.NotFoundError:
                reply = client.responses.create(model="m", input="Think", background=True)
            while reply.status == "queued":
                reply = client.responses.retrieve(reply.id)
            return reply.output_text

        def by_signature():
            headers = {"authorization": f"AWS4-HMAC-SHA256 Signature={os.getpid()}", "accept-encoding": "gzip"}
            httpx.post(URL + "/v1/chat/completions", headers=headers, content=json.dumps(body("é") | {"stream": True}, indent=3))
            return "ok"

        def by_boto3():
            bedrock = boto3.client("bedrock-runtime", endpoint_url=URL, region_name="us-east-1")
            reply = bedrock.converse(modelId="amazon.nova-lite-v1:0", messages=[{"role": "user", "content": [{"text": "Hi"}]}])
            return reply["output"]["message"]["content"][0]["text"]
        """,
    )
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with monkeypatch.context() as keys:
        keys.setenv("AWS_ACCESS_KEY_ID", "AKIA0123456789TEST")
        keys.setenv("AWS_SECRET_ACCESS_KEY", KEY)
        result = run_app(project)
    result.assert_outcomes(passed=cases)
    assert "maximum context length" in said(result)
    (signed,) = (one for one in provider.seen if b'"stream"' in one.body)
    asked = {"model": "m", "messages": [{"role": "user", "content": "é"}], "stream": True}
    assert (signed.body, signed.headers["accept-encoding"]) == (json.dumps(asked, indent=3).encode(), "gzip")
    assert "/model/amazon.nova-lite-v1%3A0/converse" in [one.path for one in provider.seen]
    paid = len(provider.seen)
    run_app(project, "--replay").assert_outcomes(passed=cases)
    assert len(provider.seen) == paid == 10


@pytest.mark.parametrize(
    ("early", "spent", "sent"),
    [
        ("httpx.get(URL + '/v1/models')", 0.001, 3),
        ("httpx.post(URL + '/v1/files', headers={'x-api-key': os.environ['OPENAI_API_KEY']})", None, 2),
        ("httpx.post(URL + '/v1/files')", None, 3),
    ],
)
def test_a_call_made_before_its_address_answered_a_model_call(
    project, provider, monkeypatch, early, spent, sent
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    write_app(
        project,
        f"""
        import httpx
        def by_early():
            {early}
            return httpx.post(URL + "/v1/chat/completions", json=body("Hi")).json()["choices"][0]["message"]["content"]
        """,
    )
    is_missed = "run it once more" in said(run_app(project))
    assert (project.summary()["spent_usd"], is_missed) == (spent, early.endswith("files')"))
    if is_missed:
        run_app(project)
    run_app(project, "--replay").assert_outcomes(passed=1)
    assert len(provider.seen) == sent


@pytest.mark.skipif(not (shutil.which("node") and shutil.which("curl")), reason="needs node and curl")
def test_a_child_in_another_language_is_recorded_or_its_cost_is_unknown(project, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/v1")
    write_app(
        project,
        """
        CHAT = URL + "/v1/chat/completions"
        def ran(*command, **options):
            return "ok" if b'"ok"' in subprocess.run(*command, stdout=subprocess.PIPE, **options).stdout else "no"

        def by_fetch():
            subprocess.run("uname -a 2>&1 | grep 'a|b'", shell=True)
            code = f"fetch('{CHAT}', {{method: 'POST', body: process.argv[1]}}).then(r => r.text()).then(console.log)"
            return ran(["node", "-e", code, json.dumps(body("fetch"))])

        def by_variable():
            return ran(f"curl -s $OPENAI_BASE_URL/chat/completions -d '{json.dumps(body('variable'))}'", shell=True)

        def by_http():
            code = f"http.request('{CHAT}', {{method: 'POST'}}, r => r.pipe(process.stdout)).end('{{}}')"
            return ran(["node", "-e", code])

        def by_curl(): return ran(["curl", "-s", CHAT, "-d", "{}"])
        def by_system(): return "no" if os.system(f"curl -s {CHAT} -d x") else "ok"
        """,
    )
    run_app(project, "-k", "fetch").assert_outcomes(passed=1)
    assert project.summary()["spent_usd"] == 0.001
    result = run_app(project)
    result.assert_outcomes(passed=5)
    assert all(note in said(result) for note in ("runs curl", "reaches 127.0.0.1"))
    assert project.summary()["spent_usd"] is None
    run_app(project, "--replay").assert_outcomes(passed=2, errors=3)
    assert len(provider.seen) == 5


def test_a_replay_refuses_a_host_by_name_before_looking_it_up(project, elsewhere):
    cases = write_app(
        project,
        """
        import socket, httpx
        PORT = int(os.environ["ELSEWHERE"].rpartition(":")[2])

        def resolver(host, *more, real=socket._socket.getaddrinfo):  # below the hooks, so that no name is sent out
            print(host, file=open("looked_up", "a"), flush=True)
            return real("127.0.0.2", *more)
        socket._socket.getaddrinfo = resolver

        def by_httpx(): return httpx.get(f"http://db.test:{PORT}/").is_success and "ok"
        def by_socket(): return socket.create_connection(("DB.test", PORT)).close() or "ok"
        """,
    )
    run_app(project, "--replay").assert_outcomes(errors=cases)
    assert all('allow_hosts = ["db.test"]' in one["detail"] for one in project.results())
    assert (elsewhere.connections, (project.path / "looked_up").exists()) == (0, False)
    project.write("pyproject.toml", '[tool.harness]\nallow_hosts = ["db.test"]')
    run_app(project, "--replay").assert_outcomes(passed=cases)


def test_a_prompt_that_the_provider_may_compact_is_not_taken_for_cut(bot, project, server):
    server.reply = completion("one two three", prompt_tokens=200, completion_tokens=3)
    bot(
        """
        def answer(message):
            edits = {"one": {"context_management": {"edits": [{"type": "compact_20260112"}]}}, "two": {"truncation": "auto"}}
            return ask(message + " word" * 5000, **edits.get(message, {}))
        """
    )
    project.run("--app=bot:answer")
    assert outcomes(project) == ["met", "met", "error"]


def test_what_tells_two_calls_apart():
    def variant(query="", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return app_call("POST", f"http://localhost/v1/messages?{query}", headers, b"{}").variant

    same = [variant("key=1&api_key=2&X-Amz-Date=3"), variant(x_api_key="k", x_stainless_retry_count="1")]
    assert same == [{}, {}]
    assert variant(anthropic_beta="a, b") == variant(anthropic_beta="b,a") != variant(anthropic_beta="a")
    assert variant("api-version=1") != variant("api-version=2")
    assert variant("page_token=1") != variant("page_token=2")
    assert variant(anthropic_version="1") != variant(anthropic_version="2")


def test_what_is_a_model_address():
    addresses = ModelAddresses(["http://gpu:8000/v1", "http://127.0.0.1:11434"])
    inside = [
        "http://GPU:8000/v1/x?y",
        "http://gpu:8000/v1",
        "http://localhost:11434/api/tags",
        "https://api.openai.com/x",
    ]
    outside = [
        "http://gpu:8000/v10",
        "http://gpu:8001/v1/x",
        "http://gpu:8000/orders",
        "https://api.openai.com.example/x",
    ]
    assert [*map(addresses.has, inside + outside)] == [True] * 4 + [False] * 4


def test_mocks_answer_first_and_the_hooks_leave_nothing_behind(provider):
    import httpcore, httpx, requests, responses, respx, urllib3  # noqa: E401, I001

    def no_broker():
        raise LookupError("the broker was asked")

    owners = (socket, socket.socket, httpcore.ConnectionPool, urllib3.HTTPConnectionPool)
    url = provider.url + "/v1/chat/completions"

    def state():
        return [dict(vars(owner)) for owner in owners], [*sys.meta_path]

    before = state()
    with responses.RequestsMock() as earlier, watching(no_broker), respx.mock() as later:
        earlier.post(url, body="responses")
        later.post(url).respond(text="respx")
        later.get(url).pass_through()
        assert (requests.post(url).text, httpx.post(url).text) == ("responses", "respx")
        transport = httpx.MockTransport(lambda request: httpx.Response(200, text="own"))
        assert httpx.Client(transport=transport).post(url).text == "own"
        with pytest.raises(LookupError):
            httpx.get(url)
    assert state() == before
