"""What a model accepts, as far as its id and provider tell. An unknown one gets what was asked for."""

import re

from harness._core.types import Model, Provider

Version = tuple[int, int]

# The most tokens in one reply, from LiteLLM's list (MIT) of December 2026. The first match counts.
_LONGEST_REPLY = {
    r"gpt-5-pro": 272_000,
    r"gpt-4o|gpt-audio|gpt-[\d.]+-chat": 16_384,
    r"gpt-4\.1": 32_768,
    r"gpt-4(?![.\d])|gpt-3\.?5|command-r": 8_192,
    r"gpt-[56]|\bo[134]\b": 128_000,
    r"claude-(3(?![.-]7)|v\d|instant)|meta\.llama|deepseek\.[rv]\d-v1": 8_192,
    r"claude-opus-4([.-][01]\b|[-@]20|$)": 32_000,
    r"claude-[a-z]+-4([.-][05]\b|[-@]20|$)|nova-2": 64_000,
    r"claude": 128_000,
    r"gemini-[123]": 65_536,
    r"nova-(micro|lite|pro|premier)|command-a-03": 10_000,
}


def is_openai(provider: Provider) -> bool:
    return provider.name == "openai" or provider.endpoint.startswith("https://api.openai.com/")


def gpt_version(model: Model) -> Version | None:
    return _version(r"\bgpt-(\d)(?:\.(\d+))?(?!\d)", model)


def claude_version(model: Model) -> Version | None:
    return _version(r"\bclaude-(?:[a-z]+-)?(\d)(?:[.-](\d)(?!\d))?", model)


def _version(pattern: str, model: Model) -> Version | None:
    found = re.search(pattern, model.id.casefold())
    return (int(found[1]), int(found[2] or 0)) if found else None


def reasons(model: Model) -> bool:
    """It is asked to, or is one of OpenAI's that do unless told not to."""
    if model.reasoning_effort:
        return model.reasoning_effort != "none"
    version = gpt_version(model) or (0, 0)
    by_default = (version == (5, 0) or version >= (5, 5)) and "-chat" not in model.id
    return by_default or bool(re.search(r"(^|/)o\d\b", model.id))


def needs_responses_for_tools(model: Model) -> bool:
    """From GPT-5.4, OpenAI's chat route refuses tools while the model reasons."""
    return is_openai(model.provider) and (gpt_version(model) or (0, 0)) >= (5, 4) and reasons(model)


def longest_reply(model: Model) -> int | None:
    return next((most for name, most in _LONGEST_REPLY.items() if re.search(name, model.id.casefold())), None)


def always_thinks(model: Model) -> bool:
    """Fable and Mythos, and Opus and Sonnet from 5.5, refuse to have thinking disabled or a tool forced."""
    newer = (claude_version(model) or (0, 0)) >= (5, 5) and re.search("(?i)opus|sonnet", model.id)
    return bool(newer or re.search("(?i)claude-(fable|mythos)", model.id))


def takes_schemas_only_in_chat(model: Model) -> bool:
    """In its other protocols, llama-server passes over an output schema and says nothing."""
    return model.provider.name == "llama-server"


def takes_temperature(model: Model) -> bool:
    return not reasons(model) and (claude_version(model) or (0, 0)) < (4, 7)
