"""Dummy keys for an application: a client wants a key even where all its calls are replayed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from harness._broker.recordings import Recordings
from harness._config.settings import Settings
from harness._core.parts import AppCall
from harness._core.secrets import NO_KEY, is_secret_variable, secrets_of
from harness._protocols.presets import KEY_VARIABLES

_USUAL = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_GOOGLE = "GOOGLE_APPLICATION_CREDENTIALS"
_GOOGLE_LOGIN = Path(__file__).with_name("child_site") / "google_login.json"
_WERE_SET = "*"  # in place of an application's name: the providers' keys that were set, used or not
# Or these libraries would reach for the network as they start.
_OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


class AppKeys:
    """Keeps the names of the variables that held its keys while its calls were recorded."""

    def __init__(self, target: str, settings: Settings, recordings: Recordings) -> None:
        self._target, self._settings, self._recordings = target, settings, recordings
        self._names: dict[str, list[str]] = {target: [], _WERE_SET: []} | recordings.key_variables()
        self._sent: set[str] = set()
        # The same key for AWS or Google also opens services that are no models.
        names = set(KEY_VARIABLES) - {*_AWS, "GOOGLE_API_KEY", "GEMINI_API_KEY"}
        keys = {settings.project.environ.get(name, "") for name in names} - {NO_KEY}
        self._for_models = {key for key in keys if len(key) >= 12}  # a word such as "test" may serve anything

    @classmethod
    def for_tests(cls, settings: Settings, recordings: Recordings) -> dict[str, str]:
        """For a test's own process, where any application's code may run, and tests that are not recorded."""
        keys = cls("", settings, recordings)
        keys._names[""] = [
            name for owner, names in keys._names.items() if owner != _WERE_SET for name in names
        ]
        if settings.replay:
            return keys.for_replay()
        if settings.record or settings.app:
            return keys.for_live_run(redirected=bool(settings.app_model))
        return {
            name: value for name, value in keys.for_replay().items() if name not in settings.project.environ
        }

    def are_in(self, url: str, headers: Mapping[str, str]) -> bool:
        """Whether a request to an API, such as `/v1/files`, logs in with a provider's key."""
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        return key in self._for_models and "/v1/" in url

    def learn(self, call: AppCall) -> None:
        environ, sent = (
            self._settings.project.environ,
            set(secrets_of(urlsplit(call.url), None, call.headers)),
        )
        if call.headers.get("authorization", "").startswith("AWS4"):  # wherever boto3 found them
            sent = set(_AWS)
        elif "authorization" in call.headers and re.search("/projects/.+/locations/", call.url):
            sent = {_GOOGLE}
        if sent <= self._sent:
            return
        self._sent |= sent
        used = [name for name, value in environ.items() if value in sent and is_secret_variable(name)]
        found = {self._target: [*used, *sorted(sent & {*_AWS, _GOOGLE})]}
        found[_WERE_SET] = [name for name in KEY_VARIABLES if name in environ and name not in (*used, *_AWS)]
        for owner, names in found.items():
            for name in (name for name in names if name not in self._names[owner]):
                self._names[owner].append(name)
                with suppress(OSError):
                    self._recordings.add_key_variable(owner, name)

    def for_live_run(self, *, redirected: bool) -> dict[str, str]:
        """Only for what is unset, so that a run whose calls are all recorded needs no key."""
        wanted = self._names[self._target] or (_USUAL if redirected else ())
        is_set = (*self._settings.project.environ, *_AWS, _GOOGLE)  # those two may come from a file
        return {name: NO_KEY for name in wanted if name not in is_set}

    def for_replay(self) -> dict[str, str]:
        """Real keys are replaced too, so that a call that gets past the harness cannot be billed."""
        environ, allowed = self._settings.project.environ, " ".join(self._settings.allow_hosts)
        names = {*self._names[self._target], *self._names[_WERE_SET]}
        # An application may choose its provider by which key is set, so the recorded ones stand alone.
        names |= {name for name in KEY_VARIABLES if name in environ or names.isdisjoint(KEY_VARIABLES)}
        names -= {*(_AWS if "amazonaws" in allowed else ()), *([_GOOGLE] if "googleapis" in allowed else ())}
        defaults = dict.fromkeys(filter(is_secret_variable, self._recordings.secret_variables()), NO_KEY)
        places = " ".join(sorted(self._recordings.addresses()))
        if _AWS[0] in names:
            region = re.search(r"//bedrock-[\w-]+\.([\w-]+)", places)
            defaults["AWS_DEFAULT_REGION"] = region[1] if region else environ.get("AWS_REGION", "us-east-1")
        if _GOOGLE in names:
            region = re.search(r"//([\w-]+)-aiplatform", places)
            defaults["GOOGLE_CLOUD_LOCATION"] = region[1] if region else "global"
            defaults["GOOGLE_CLOUD_PROJECT"] = "replayed-project"
        keys = {name: str(_GOOGLE_LOGIN) if name == _GOOGLE else NO_KEY for name in names}
        return {name: value for name, value in (defaults | _OFFLINE).items() if name not in environ} | keys
