"""Language detection that gives one result for one text, in any process."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any


def known_languages() -> list[str]:
    return sorted(profile.name for profile in (files("langdetect") / "profiles").iterdir())


@lru_cache(maxsize=64)
def detect_language(text: str) -> str | None:
    """The language's code, or None for a text with nothing to go by, such as digits alone."""
    from langdetect import LangDetectException

    detector = _factory().create()
    # The detector sees only the first letter of a word in capitals, and would guess from those.
    detector.append(text.lower() if text.isupper() else text)
    try:
        return str(detector.detect())
    except LangDetectException:
        return None


@cache
def _factory() -> Any:
    """Our own factory: the library's shared one is unseeded, and loads in the file system's order."""
    from langdetect import DetectorFactory

    folder = files("langdetect") / "profiles"
    factory = DetectorFactory()
    factory.load_json_profile([(folder / code).read_text(encoding="utf-8") for code in known_languages()])
    factory.set_seed(0)
    return factory
