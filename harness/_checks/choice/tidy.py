"""Reduces an answer to plain text: no Markdown, LaTeX or tags."""

import re
import unicodedata

from harness._text.prose import split_sentences

HAN = "\\u4e00-\\u9fff"
_NO_END = r"\b[A-Z\d]\.(?! (?:Not |By |[A-Z](?:\.$| [a-z]{2})))|[.!?][\"']?(?= [\"']?입니다)"
_CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩"
_LOOK_ALIKES = str.maketrans(
    {"’": "'", "‘": "'", "−": "-", "²": "^2", "³": "^3", "`": None, "$": None, "\u200b": None, "\ufeff": None}
    | dict.fromkeys("“”«»「」", '"')
    | {"。": ". ", "、": ", ", "，": ", ", "；": "; ", "【": "", "】": ": "}
    | str.maketrans(
        "確為選項錯誤應該擇對綜無", "确为选项错误应该择对综无"
    )  # the traditional forms of words in the rules
    | dict.fromkeys("\u00a0\u202f", "\u202f")
    | {circled: f"{number}번 " for number, circled in enumerate(_CIRCLED, 1)}
)
_REWRITES = (
    (r"(?i)<answer>", "\nANSWER: "),
    (r"(?i)</answer>|<br ?/?>|</?p>", "\n"),
    (r"(?i)</(?:b|i|u|em|strong|code)>|<(?:(?-i:[biu])(?=>[^<\n]{1,200}</)|em|strong|code)>", ""),
    (r"\\(?:text|math)[a-z]{0,4}\{([^{}]*+)\}", r"\1"),
    (r"\\d?frac\{([^{}]*+)\}\{([^{}]*+)\}", r"\1/\2"),
    (r"\\boxed\{([^{}]*+)\}", r"ANSWER: \1"),
    (r"\\[()\[\],]|\\(?=[%*_])", ""),
    (r"~~[^~\n]++~~", ""),  # struck out
    (r"(?<=\d)\u202f(?=\d{3}(?!\d))", ""),
    # Chinese has no spaces, and the rules need one beside a label.
    (rf"(?<=[{HAN}])(?=[A-Za-z(])|(?<=[A-Za-z)])(?=[{HAN}])", " "),
    (r"\b([A-Z]) ?选?项", r"选项 \1 "),
    (r"[^\S\n]++", " "),
    # Emphasis goes; a product such as 2*3 or a * b, and a name such as max_len, stay.
    (r"((?<=[A-Za-z0-9])(?:\*{1,2}|_{1,2})(?=[A-Za-z0-9])|(?<=\S )\*{1,2}(?= ))|[*_]++", r"\1"),
    (r"(?m)^(?:[ #>•]|-(?= ))++", ""),
    (r" ++", " "),
    (r" ?\n[\n ]*+", "\n"),
    (r"(?im)^\| ?(answer|réponse|정답) ?\|([^|\n]{1,200})\|$", r"\1:\2"),  # a table's row
    (r"\AEither (?=\(?[A-Z]\)? or )", ""),
)


def plain(text: str) -> str:
    parts = text.translate(_LOOK_ALIKES).split("\u202f")  # NFKC would lose that it groups digits
    text = "\u202f".join(unicodedata.normalize("NFKC", part) for part in parts)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def sentences(text: str) -> list[str]:
    """A full stop after a label, as in "is B. Paris", does not end a sentence."""
    return split_sentences(text, unless=_NO_END)
