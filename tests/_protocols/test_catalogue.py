"""The catalogue file, what a model's name means, and `harness models`."""

import pytest

from harness._cli.main import main
from harness._config.project import bundle
from harness._core.errors import UsageError
from harness._core.types import Prices
from harness._protocols.catalogue import load_catalogue

SHIPPED = load_catalogue(bundle() / "fixtures" / "models.yaml")


def resolve(name, base_url=None, **environ):
    return SHIPPED.resolve(name, base_url=base_url, environ=environ)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "models.yaml").write_text(text, encoding="utf-8")
        return load_catalogue(tmp_path / "models.yaml")

    return load


def test_the_shipped_models():
    assert all(resolve(alias).prices for alias in SHIPPED.aliases)
    assert resolve("mimo-v2.5").provider.key_variable == "OPENCODE_API_KEY"
    small = resolve("smollm2-1.7b")
    assert (small.id, small.window, small.temperature, small.max_tokens) == ("smollm2-1.7b", 8192, 0, 512)
    assert (small.tools, small.vision, resolve("smolvlm-256m").tools) == (None, False, False)


@pytest.mark.parametrize(
    ("name", "base_url", "id_", "cap"),
    [
        ("gemini-3.1-flash-lite", None, "google/gemini-3.1-flash-lite-preview", 8192),
        ("gpt-5", None, "openai/gpt-5", 16384),
        ("google/gemini-3.1-flash-lite", None, "google/gemini-3.1-flash-lite", 4096),
        ("anthropic/claude-opus-5.5", None, "anthropic/claude-opus-5.5", 4096),
        ("anthropic:claude-opus-5-5", None, "claude-opus-5-5", 4096),
        ("openai:gpt-6.2-sol", None, "gpt-6.2-sol", 4096),
        ("gpt-6-luna", "http://localhost:4000/v1", "gpt-6-luna", 4096),
    ],
)
def test_names_that_worked_in_the_first_release_keep_their_id_and_cap(name, base_url, id_, cap):
    model = resolve(name, base_url)
    assert (model.id, model.max_tokens) == (id_, cap)


def test_a_new_alias_has_room_to_reason():
    assert resolve("GPT-6-luna").max_tokens == 16384


@pytest.mark.parametrize(
    ("name", "provider", "id_", "window"),
    [
        ("HAIKU", "openrouter", "anthropic/claude-haiku-4.5", 200_000),
        ("anthropic/claude-haiku-4.5", "openrouter", "anthropic/claude-haiku-4.5", 200_000),
        ("openrouter:anthropic/claude-haiku-4.5", "openrouter", "anthropic/claude-haiku-4.5", 200_000),
        ("anthropic:claude-haiku-4-5", "anthropic", "claude-haiku-4-5", 200_000),
        ("maker/new:free", "openrouter", "maker/new:free", None),
        ("Ollama:llama3.2:3b", "ollama", "llama3.2:3b", None),
        ("ollama:hf.co/Maker/Model:Q4", "ollama", "hf.co/Maker/Model:Q4", None),
        ("ollama:deepseek-r1", "ollama", "deepseek-r1", None),
    ],
)
def test_names(name, provider, id_, window):
    model = resolve(name)
    assert (model.name, model.provider.name, model.id, model.window) == (name, provider, id_, window)
    assert model.temperature is None


def test_a_model_that_reasons_has_more_room_at_its_maker_too():
    assert resolve("openai:gpt-5").max_tokens == resolve("gpt-5").max_tokens > resolve("haiku").max_tokens


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("hiaku", "did you mean haiku"),
        ("olama:llama3", "did you mean ollama"),
        ("llama3.2:3b", "as in ollama:llama3.2:3b"),
        ("openai:", "has no id"),
        ("a\x1b/b", "not a model name"),
    ],
)
def test_unknown_names(name, says):
    with pytest.raises(UsageError, match=says):
        resolve(name)


@pytest.mark.parametrize("name", ["haiku", "anything", "mistral:7b", "openai/gpt-5"])
def test_base_url_takes_the_typed_name_and_no_other_key(name):
    model = resolve(name, "http://localhost:8000/v1")
    provider = model.provider
    assert (model.id, provider.name, provider.protocol) == (name, "custom", "openai-chat")
    assert (provider.key_variable, provider.key_required) == ("HARNESS_API_KEY", False)


def test_an_alias_keeps_its_settings_under_base_url():
    model = resolve("gpt-5", "http://localhost:8000/v1")
    assert (model.window, model.prices, model.max_tokens) == (272_000, resolve("gpt-5").prices, 16384)


@pytest.mark.parametrize(
    "url",
    [
        " HTTP://LocalHost:8000/v1/ ",
        "http://localhost:8000/v1/chat/completions/",
        "http://me:secret@localhost:8000/v1?key=secret#top",
    ],
)
def test_one_endpoint_for_each_spelling(url):
    assert resolve("m", url).provider.endpoint == "http://localhost:8000/v1"


@pytest.mark.parametrize(
    "url",
    ["localhost:8000", "ftp://secret@h", "http://", "http://me:secret@h:x", "http://[::1", "http://a b"],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match=r"--base-url .* as in http") as caught:
        resolve("m", url)
    assert "secret" not in str(caught.value)


def test_local_recordings_do_not_depend_on_the_port():
    unset = resolve("smollm2-135m")
    by_variable = resolve("smollm2-135m", LLAMA_SERVER_URL="http://127.0.0.1:1234")
    by_flag = resolve("SmolLM2-135M", "http://[::1]:5678/v1")
    models = (unset, by_variable, by_flag)
    assert {(model.id, model.provider.endpoint) for model in models} == {("smollm2-135m", "llama-server")}
    assert [m.provider.base_url for m in models] == [None, "http://127.0.0.1:1234/v1", "http://[::1]:5678/v1"]
    assert resolve("smollm2-135m", "https://far.invalid/v1").provider.endpoint == "https://far.invalid/v1"


@pytest.mark.parametrize(
    ("host", "url", "endpoint"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434/v1", "ollama"),
        (":5000", "http://127.0.0.1:5000/v1", "ollama"),
        ("http://localhost:5000/v1/", "http://localhost:5000/v1", "ollama"),
        ("[::1]", "http://[::1]:11434/v1", "ollama"),
        ("box.invalid", "http://box.invalid:11434/v1", "ollama:http://box.invalid:11434/v1"),
    ],
)
def test_ollama_host(host, url, endpoint):
    provider = resolve("ollama:m", OLLAMA_HOST=host).provider
    assert (provider.base_url, provider.endpoint) == (url, endpoint)


def test_another_address_for_anthropic_is_another_endpoint():
    local = resolve("anthropic:m", ANTHROPIC_BASE_URL="http://127.0.0.1:5000").provider
    assert (local.endpoint, local.key_required) == ("anthropic:http://127.0.0.1:5000/v1", False)
    assert resolve("anthropic:m", ANTHROPIC_BASE_URL="https://api.anthropic.com/") == resolve("anthropic:m")


def test_one_entry_adds_a_model(load):
    catalogue = load(
        """
        Models:
          Mine:
            Base-URL: http://localhost:8000/v1
            key variable: MY_KEY
            reasoning_effort: High
            prices: {input: 1, output: 2, long: {over: 100, input: 3, output: 4}}
            extra_body: {seed: 7, top_p: 0.9, kwargs: {think: False}, stop: [END]}
          team:
            provider: openai
            key_variable: TEAM_KEY
            window: 8_192
            extra_body: '{"user": "1"}'
        """
    )
    mine, team = (catalogue.resolve(name, base_url=None, environ={}) for name in ("mine", "team"))
    assert catalogue.aliases == ["Mine", "team"]
    assert (mine.id, mine.max_tokens, mine.reasoning_effort) == ("Mine", 16384, "high")
    assert (mine.provider.key_variable, mine.provider.key_required) == ("MY_KEY", True)
    assert mine.prices == Prices(1, 2, long_from=100, long=Prices(3, 4))
    assert mine.extra_body == {"seed": 7, "top_p": 0.9, "kwargs": {"think": False}, "stop": ["END"]}
    assert (team.provider.key_variable, team.max_tokens, team.extra_body) == ("TEAM_KEY", 2048, {"user": "1"})


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("windw: 1", "did you mean window"),
        ("window: 200k", "as in 200000"),
        ("max_tokens: 0", "is 0"),
        ("provider: opnai", "did you mean openai"),
        ("prices: {input: 1}", "'output' is missing"),
        ("prices: {input: -1, output: 1}", "from 0 up"),
        ("prices: {input: 0,25, output: 1}", "decimal point"),
        ("protocol: respnses", "did you mean responses"),
        ("vision: maybe", "true or false"),
        ("prices: 3", "name: value"),
        ("reasoning_effort: hi", "high"),
        ("extra_body: {max_tokens: 99999}", "set by the harness"),
        ("key_variable: sk-secret", "put the key in .env"),
        ("api_key: sk-secret", "put the key in .env"),
        ("base_url: secret", "http://"),
    ],
)
def test_a_mistake_names_its_line(load, line, says):
    with pytest.raises(UsageError, match=rf"models.yaml, line 4: .*{says}") as caught:
        load(f"models:\n  m:\n    id: a/b\n    {line}\n")
    assert "secret" not in str(caught.value).partition("line 4")[2]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("format: 2\nnovelty: 1", "upgrade"),
        ("- a", "not a catalogue"),
        ("models:\n  all: {id: a/b}", "cannot be an alias"),
        ("models:\n  a,b: {id: a/b}", "cannot be an alias"),
        ("models:\n  m: {id: a/b}\n  M: {id: a/c}", "twice"),
        ("models:\n  m: {id: llama3}", "not an OpenRouter id"),
        ("models:\n  m: {id: a/b, window: 10, max_tokens: 10}", "no room"),
        ("models:\n  m: {id: a/b}\nn:\n  id: a/c", "indent it"),
        ("models:\n  - alias: m\n    id: a/b", "name: value"),
    ],
)
def test_a_bad_catalogue(load, text, says):
    with pytest.raises(UsageError, match=says):
        load(text)


def test_quoted_values_stay_text(load):
    written = """{enum: ["1", '2', 3], a: "true", b: True, c: null, d: 007, e: NaN, f: no, g: “4”, h: '{}'}"""
    sent = load(f"models:\n  m:\n    id: a/b\n    Extra Body: {written}").models["m"].extra_body
    texts = {"a": "true", "d": "007", "e": "NaN", "f": "no", "g": "4", "h": "{}"}
    assert sent == texts | {"enum": ["1", "2", 3], "b": True, "c": None}


@pytest.mark.parametrize(
    ("entry", "protocol", "endpoint"),
    [
        ("provider: openai, protocol: responses", "openai-responses", "openai/responses"),
        ("provider: openai-responses", "openai-responses", "openai/responses"),
        ("provider: openai, protocol: Chat", "openai-chat", "openai"),
        ("provider: ollama, protocol: anthropic-messages", "anthropic-messages", "ollama/messages"),
        ("provider: anthropic, protocol: anthropic", "anthropic-messages", "anthropic"),
        (
            "base_url: 'http://h/v1', protocol: responses",
            "openai-responses",
            "http://h/v1/responses",
        ),
        ("base_url: 'http://h/v1/responses'", "openai-responses", "http://h/v1/responses"),
        ("base_url: 'http://h/api', protocol: Anthropic", "anthropic-messages", "http://h/api/v1/messages"),
    ],
)
def test_each_protocol_has_its_own_endpoint(load, entry, protocol, endpoint):
    provider = load(f"models:\n  m: {{{entry}}}").resolve("m", base_url=None, environ={}).provider
    assert (provider.protocol, provider.endpoint) == (protocol, endpoint)


def test_the_responses_prefix():
    hosted, own = resolve("openai-responses:gpt-5"), resolve("openai-responses:m", "http://localhost:1/v1")
    assert (hosted.id, hosted.max_tokens, hosted.provider.key_variable) == ("gpt-5", 16384, "OPENAI_API_KEY")
    assert (own.id, own.provider.key_variable) == ("m", "HARNESS_API_KEY")
    listed = resolve("openai-responses:gpt-6.2-sol")
    assert {model.provider.protocol for model in (hosted, own, listed)} == {"openai-responses"}


def test_files_are_layered(tmp_path):
    shipped, own, apps = bundle() / "fixtures" / "models.yaml", tmp_path / "own.yaml", tmp_path / "apps.yaml"
    own.write_text("models:\n  GPT-6-Luna: {id: a/b}\n  mine: {id: openai/gpt-5, max_tokens: 99}")
    apps.write_text("apps:\n  Bot: {url: '${URL}', body: {q: '{{ input }}'}}")
    catalogue = load_catalogue(shipped, own, apps)
    caps = [
        catalogue.resolve(name, base_url=None, environ={}).max_tokens
        for name in ("gpt-6-luna", "openai/gpt-5", "gpt-5")
    ]
    assert caps == [4096, 99, 16384]
    assert catalogue.apps["bot"]["url"] == "${URL}"
    assert {"gpt-5", "gemini-2.5-pro"} <= catalogue.retired
    assert catalogue.models["gpt-6.2-sol"].window == 922_000


def test_harness_models_tells_which_keys_are_set(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENCODE_API_KEY", raising=False)
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    (tmp_path / ".env").write_text("OPENROUTER_API_KEY=sk-never-shown\n")
    assert main(["models"]) == 0
    output = capsys.readouterr().out
    lines = {line.split()[0]: line for line in output.splitlines() if line}
    assert lines["haiku"].endswith("OPENROUTER_API_KEY (set)")
    assert lines["mimo-v2.5"].endswith("OPENCODE_API_KEY (not set)")
    assert "never-shown" not in output
    assert main(["models", "hiaku"]) == 4
