"""A support bot for a made-up bicycle shop. It knows nothing of the harness."""

import os
import re
from pathlib import Path

from openai import OpenAI

client = OpenAI(base_url=os.environ.get("BOT_URL", "http://127.0.0.1:8080/v1"), api_key="unused")
LINES = Path(__file__).with_name("articles.txt").read_text("utf-8").splitlines()
ARTICLES = dict(line.split(": ", 1) for line in LINES)


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}


def retrieve(question: str) -> list[str]:
    """The ids of the two articles that share the most words with the question."""
    asked = stems(question)
    return sorted(ARTICLES, key=lambda id: len(asked & stems(ARTICLES[id])), reverse=True)[:2]


def answer(question: str) -> dict[str, object]:
    retrieved = retrieve(question)
    context = [ARTICLES[id] for id in retrieved]
    completion = client.chat.completions.create(
        model="smollm2-360m",
        messages=[
            {"role": "system", "content": "Answer in one short sentence, using only the help articles."},
            {"role": "user", "content": "\n".join(["Help articles:", *context, "", f"Question: {question}"])},
        ],
        temperature=0,
        max_tokens=48,
    )
    return {"text": completion.choices[0].message.content, "context": context, "retrieved": retrieved}
