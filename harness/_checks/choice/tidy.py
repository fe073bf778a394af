"""Reduces an answer to plain text: no reasoning, Markdown, LaTeX or tags."""

import re
import unicodedata

_REASONING = r"(?i)[<\[◁](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]▷]"
HAN = "\\u4e00-\\u9fff"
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


def without_reasoning(text: str) -> str:
    """An unclosed block runs to the end; a closing tag alone closes all that came before it."""
    kept: list[str] = []
    start, inside = 0, False
    for tag in re.finditer(_REASONING, text):
        if tag[1] and not inside:
            kept.clear()
        elif not inside:
            kept.append(text[start : tag.start()])
        start, inside = tag.end(), not tag[1]
    return "\n".join(kept if inside else [*kept, text[start:]])


def plain(text: str) -> str:
    parts = text.translate(_LOOK_ALIKES).split("\u202f")  # NFKC would lose that it groups digits
    text = "\u202f".join(unicodedata.normalize("NFKC", part) for part in parts)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def sentences(text: str) -> list[str]:
    """A full stop after a label, as in "is B. Paris", or inside quotes does not end a sentence."""
    return re.split(
        r"\n|(?<=[.!?])(?:(?<!\b[A-Z\d]\.) (?![\"']?입니다)| (?=Not |By |[A-Z](?:\.$| [a-z]{2})))", text
    )
