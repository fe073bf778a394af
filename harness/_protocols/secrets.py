"""Keeps keys, passwords and account ids out of messages and replies, since servers can echo them."""

import base64
import re
from collections.abc import Iterable, Mapping
from urllib.parse import SplitResult, parse_qsl, quote, unquote

HIDDEN = "[hidden]"
# Servers that need no key are given a word such as "ollama". Hiding that word would alter honest answers.
SHORTEST_IN_REPLY = 8
_PLACEHOLDERS = ("anything", "something", "whatever", "placeholder", "password", "required")

# Only the end of the name counts: PASSWORD_RESET_URL and TOKENIZER may well belong in an answer.
SECRET_VARIABLE = r"(?i)(key|token|secret|pass|password|auth)$"
_SECRET_NAME = r"(?i)key|token|secret|pass|sig|auth|code|cookie"
_ACCOUNT = (
    r"\b(?:sk|xai|gsk)[-_][\w*.-]{6,}|\bAIza[\w-]{10,}|[\w-]{0,20}\*{3,}[\w-]*"  # keys, also half masked
    r"|\b(?:org|user|proj|acct|team|wrkspc|wrk)[-_](?=[a-z]*[A-Z0-9])[A-Za-z0-9]{6,}"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|(?<=://)[^/\s]+(?=@)|[\w.+-]{1,64}@[\w-]+\.[a-zA-Z][\w.]+"
)


def basic_token(url: SplitResult) -> str | None:
    if not (url.username or url.password):
        return None
    return base64.b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode()).decode()


def secrets_of(
    url: SplitResult, key: str | None, headers: Mapping[str, str] | None = None
) -> tuple[str, ...]:
    """The secrets of a call, in each of their spellings."""
    found = [key, basic_token(url), unquote(url.password or url.username or ""), url.password]
    found += [value for name, value in parse_qsl(url.query) if re.search(_SECRET_NAME, name)]
    for name, value in (headers or {}).items():
        if re.search(_SECRET_NAME, name):
            found.append(re.sub(r"(?i)^(bearer|basic|token|api-key)( +|$)", "", value.strip(), count=1))
    return spellings(found)


def spellings(secrets: Iterable[str | None]) -> tuple[str, ...]:
    """Each way in which these may come back, in a URL or in JSON too, longest first."""
    found = {
        one
        for text in secrets
        if text
        for one in (text, quote(text, safe="", errors="replace"), text.replace("/", "\\/"))
    }
    return tuple(sorted(found, key=len, reverse=True))


def hide_in_reply(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_IN_REPLY and secret not in _PLACEHOLDERS:
            text = text.replace(secret, HIDDEN)
    return text


def hide_in_message(text: str, secrets: tuple[str, ...]) -> str:
    """The start of a server's or library's message, without secrets or whatever looks like one."""
    return re.sub(_ACCOUNT, HIDDEN, hide_words(hide_in_reply(text, secrets)[:2000], secrets))


def hide_words(text: str, secrets: tuple[str, ...]) -> str:
    """However short a secret is, where it stands as a word of its own."""
    for secret in secrets:
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
    return text
