"""Keeps keys and passwords out of what is written. Criteria and applications see text as it really is.

A secret is written as `[secret:NAME]`, after the variable that holds it, so that a replay can put the
variable's value back. One that no variable holds is named by a short digest, as in `[secret:#3fa91c]`.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote

HIDDEN = "[hidden]"
NO_KEY = "no-key-is-needed-here"  # what an application is given in place of a key, for a replay
PLACEHOLDER = re.compile(r"\[((?:secret|folder):[^\s:\]]+)(?::(\w+))?\]")
_MOST_UNNAMED = 50  # each is searched for in all that is written, and a data set may hold thousands

_SECRET_WORD = r"(key|token|secret|pass|passw(or)?d|passphrase|[_-]pwd|[_-]pat|auth|credential)s?"
_ABOUT_A_SECRET = (
    "ur[li]|path|file|dir|name|host|sock|type|mode|method|provider|header|model|user|domain|prefix|limit|"
    "ttl|email|endpoint|region|algorithm|scope|audience|issuer|backend|field|message|prompt|policy|count"
)
_SECRET_VARIABLE = re.compile(rf"(?i){_SECRET_WORD}\d*($|[_-](?!(.*[_-])?({_ABOUT_A_SECRET})s?$))")
_SECRET_FIELD = r"(?i)(key|token|secret|pass(word)?|auth(orization)?|sig(nature)?|^code|cookie)$"
_STOCK = re.compile(
    rf"(?i)anything|something|whatever|placeholder|password|changeme|postgres(ql)?|{NO_KEY}|\d{{1,7}}"
)
# As in SORT_KEY=category or AUTH=anonymous.
_NAMES_A_CHOICE = re.compile(r"(?!.*(API|SECRET|ACCESS|PRIVATE|PASS|TOKEN))\w*=[a-z_]{1,16}")
_VALUE = r"[\w.%+/=~-]"
_FIELDS = ("api_key", "apikey", "apiKey", "api-key", "access_token", "client_secret", "password")
_QUOTED_VALUE = rf"""\\*["']: ?\\*["']({_VALUE}+)\\*["']"""
# Secrets that no variable holds. Each pattern comes with a text that it needs, which is quicker to look for.
_PATTERNS = [
    (needed, re.compile(pattern, re.ASCII))
    for needed, pattern in (
        ("@", r"""://[^\s/:@"'\\<>]*:([^\s/@"'\\<>{}\[\]]+)@"""),
        ("=", rf"=(?:{'|'.join(f'(?<=[?&;]{name}=)' for name in _FIELDS)})({_VALUE}+)"),
        ("=", rf"=(?:(?<=[?&;]key=)|(?<=[?&;]sig=)|(?<=token=)|(?<=ignature=))({_VALUE}{{16,}})"),
        ("Bearer ", rf"Bearer ({_VALUE}{{16,}})"),
        *((name, name + _QUOTED_VALUE) for name in ("api_key", "password", "secret")),
        *((one, rf"({one}(?<![A-Z\d_a-mo-z]{one})(?=[\w-]*\d)[\w-]{{20,}})") for one in ("sk-", "AIza")),
    )
]
_ACCOUNT = (
    r"\b(?:sk|xai|gsk)[-_][\w*.-]{6,}|\bAIza[\w-]{10,}|[\w-]{0,20}\*{3,}[\w-]*"  # keys, also half masked
    r"|\b(?:org|user|proj|acct|team|wrkspc|wrk)[-_](?=[a-z]*[A-Z0-9])[A-Za-z0-9]{6,}"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|(?<=://)[^/\s]+(?=@)|[\w.+-]{1,64}@[\w-]+\.[a-zA-Z][\w.]+"
)
# After a letter or digit only where that ends an escape, such as \n or %20.
WORD_START = r"(?:(?<![A-Za-z0-9])(?<!\d\.)|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-f]{4}))"


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


# How a value was escaped, which its placeholder says, as in `[secret:NAME:url]`.
SPELLINGS: dict[str, Callable[[str], str]] = {
    "": str,
    "json": _in_json,
    "json2": lambda text: _in_json(_in_json(text)),
    "url": lambda text: quote(text, safe="", errors="replace"),
    "path": lambda text: quote(text, errors="replace"),
}


def escaped_anyhow(value: str) -> str:
    """A pattern for the value as it stands in JSON at any depth, a URL, HTML or Markdown."""

    def character(found: re.Match[str]) -> str:
        one, data = found[0], found[0].encode(errors="replace")
        forms = [re.escape(one), re.escape(_in_json(one).lstrip("\\")), f"u{ord(one):04x}"]
        in_url = "".join(f"%{byte:02X}" for byte in data)
        return rf"\\*(?:{'|'.join(dict.fromkeys(forms))}|(?i:{in_url})|(?:&|u0026)(?:amp;)*#?\w{{2,6}};)"

    return re.sub("[^A-Za-z0-9]", character, value)


class Hidden:
    """A value that is written as a placeholder. `name` is what stands between its brackets."""

    def __init__(self, name: str, value: str, *, start: str = "", end: str = "") -> None:
        self.name, self.value = name, value
        self.plain = max(re.split("[^A-Za-z0-9]", value), key=len)  # no escaping changes it
        if not start and (len(value) < 12 or value.isalpha() or value.isdigit()):
            start, end = WORD_START, "(?![A-Za-z0-9])"
        self._bounds = start, end

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(escaped_anyhow(self.value).join(self._bounds))

    def hide_clipped(self, text: str) -> str:
        """Evidence and tracebacks shorten a long text, which may leave a secret's start or end."""
        start, end, mark = self.value[:8], self.value[-8:], f"[{self.name}]"
        if len(self.value) >= 16 and start in text:
            text = re.sub(rf"{re.escape(start)}{_VALUE}*?(?=…|\.\.\.|\\u2026|(\n|\\n)\[…)", mark, text)
        if len(self.value) >= 16 and end in text:
            after_cut = r"(?:(?<=…)|(?<=\.\.\.)|(?<=…\]\n)|(?<=…\]\\n))"
            text = re.sub(rf"{after_cut}{_VALUE}*?{re.escape(end)}", mark, text)
        return text

    def placeholder(self, found: re.Match[str]) -> str:
        spelling = next((name for name, spell in SPELLINGS.items() if spell(self.value) == found[0]), "")
        mark = f"[{self.name}{spelling and ':'}{spelling}]"
        before = found.string[max(found.start() - 4, 0) : found.start()]
        is_json_number = self.value.isdigit() and re.search(r'\w": ?$', before)
        return f'"{mark}"' if is_json_number else mark


class Secrets:
    """What this process knows to be secret."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}  # by the placeholder's name, also those too plain to hide
        # Each list is replaced and never changed, since other threads read it.
        self.named: list[Hidden] = []  # the longest first, since one may hold another
        self.unnamed: list[Hidden] = []  # the latest last
        self._variables: dict[str, str] = {}
        self._environment: object = None

    def learn_environment(self) -> None:
        """Quick while it is unchanged. To decode it for each miss would take a tenth of a test's time."""
        if (encoded := getattr(os.environ, "_data", os.environ)) != self._environment:
            self._environment = encoded.copy()
            self.learn_variables(os.environ)

    def learn_variables(self, environ: Mapping[str, str]) -> None:
        now = {(name, environ.get(name, "")) for name in environ}  # pytest may remove one on its own thread
        for name, value in sorted(now - self._variables.items()):
            self._variables[name] = value
            if "://" in value:
                if found := next(filter(None, (one.search(value) for _, one in _PATTERNS[:3])), None):
                    self._add(name, unquote(found[1]))
            elif is_secret_variable(name):
                self.values[f"secret:{name}"] = value.strip()
                is_file = os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117
                if not (is_file or _NAMES_A_CHOICE.fullmatch(f"{name}={value}")):
                    self._add(name, value)

    def learn_variable(self, name: str) -> None:
        """One that held a secret when a recording was made, whatever it is called."""
        if "://" not in (value := self._variables.get(name, "://")):
            self._add(name, value)

    def learn(self, values: Iterable[str]) -> None:
        """Credentials that a request carries."""
        for value in filter(_worth_hiding, values):
            if any(one.value == value for one in (*self.named, *self.unnamed)):
                continue
            if names := [name for name, held in self._variables.items() if held.strip() == value]:
                self._add(min(names), value)
            else:
                self.values[name := _digest_name(value)] = value
                self.unnamed = [*self.unnamed[-_MOST_UNNAMED:], Hidden(name, value)]

    def learn_from(self, text: str) -> None:
        """What looks like a secret by its form or its place, such as a password in a URL."""
        for needed, pattern in _PATTERNS:
            if needed in text:
                self.learn(pattern.findall(text))

    def hide(self, text: str) -> str:
        """For reports, runs and the terminal, from which nothing is scored again."""
        if known := self.named + self.unnamed:
            text = conceal(text, known)
            for one in known:
                text = one.hide_clipped(text)
        for needed, pattern in _PATTERNS:
            if needed in text:
                text = pattern.sub(_without_value, text)
        return text

    def _add(self, variable: str, value: str) -> None:
        self.values[name := f"secret:{variable}"] = value = value.strip()
        is_new = all(one.value != value for one in self.named)
        if is_new and _worth_hiding(value) and value.casefold() not in variable.casefold():
            self.named = sorted([*self.named, Hidden(name, value)], key=lambda one: -len(one.value))


def hide_on(*streams: Any) -> None:
    """From now on, in all that is written to these."""
    SECRETS.learn_environment()
    for stream in streams:
        stream.write = lambda text, write=stream.write, **markup: write(hide(text), **markup)


def conceal(text: str, values: Iterable[Hidden]) -> str:
    """So that `reveal` gives the same text again."""
    for one in values:
        if one.plain in text:
            text = one.pattern.sub(one.placeholder, text)
    return text


def reveal(text: str, values: Mapping[str, str], *, in_json: bool = False) -> str:
    """Put these values in place of their placeholders. With `in_json`, they stand inside its strings."""

    def value(found: re.Match[str]) -> str:
        spell = SPELLINGS.get(found[2] or ("json" if in_json else ""), str)
        return spell(values[found[1]]) if found[1] in values else found[0]

    return PLACEHOLDER.sub(value, text)


def is_secret_variable(name: str) -> bool:
    """OPENAI_API_KEY and API_KEY_PROD are. PASSWORD_RESET_URL and TOKENIZER may well belong in an answer."""
    return bool(_SECRET_VARIABLE.search(name))


def _worth_hiding(value: str) -> bool:
    """Servers that need no key are given a word such as "ollama", which honest answers may hold too."""
    shortest = 8 if value.isalpha() or not re.search(r"\d", value) else 6
    if len(value) < shortest or _STOCK.fullmatch(value) or "[secret:" in value:
        return False
    return not (re.fullmatch(r"[A-Za-z_]{1,20}", value) and value in _our_own_words())


@cache
def _our_own_words() -> frozenset[str]:
    """To replace one, such as "description", would break the fields of a run or the script of a report."""
    package = Path(__file__).parents[1]
    files = (path for kind in ("py", "js", "css", "jinja2") for path in package.rglob(f"*.{kind}"))
    return frozenset(word for path in files for word in re.findall("[A-Za-z_]{8,}", path.read_text("utf-8")))


def _digest_name(value: str) -> str:
    return "secret:#" + hashlib.sha256(value.encode(errors="replace")).hexdigest()[:6]


def _without_value(found: re.Match[str]) -> str:
    if not _worth_hiding(found[1]):
        return found[0]
    start, end = (at - found.start() for at in found.span(1))
    return f"{found[0][:start]}[{_digest_name(found[1])}]{found[0][end:]}"


def basic_token(url: SplitResult) -> str | None:
    if not (url.username or url.password):
        return None
    return base64.b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode()).decode()


def secrets_of(
    url: SplitResult, key: str | None, headers: Mapping[str, str] | None = None
) -> tuple[str, ...]:
    """The credentials of a call, the longest first. From now on they are hidden in all that is written."""
    found = [key, basic_token(url), unquote(url.password or url.username or "")]
    found += [value for name, value in parse_qsl(url.query) if re.search(_SECRET_FIELD, name)]
    for name, value in (headers or {}).items():
        if re.search(_SECRET_FIELD, name) and "idempotency" not in name:
            found.append(re.sub(r"(?i)^(bearer|basic|token|api-key)( +|$)", "", value.strip(), count=1))
    secrets = tuple(sorted({one for one in found if one}, key=len, reverse=True))
    SECRETS.learn(one for one in secrets if "Signature=" not in one)  # a signature is new in each call
    return secrets


def hide_in_message(text: str, secrets: Iterable[str]) -> str:
    """The start of a server's or library's message, without these, however short, or an account's ids."""
    for secret in secrets:
        start, end = ("", "") if len(secret) >= 8 else (r"(?<![^\W_])", r"(?![^\W_])")
        text = re.sub(start + escaped_anyhow(secret) + end, HIDDEN, text)
    return re.sub(_ACCOUNT, HIDDEN, hide(text)[:2000])


SECRETS = Secrets()
hide = SECRETS.hide
