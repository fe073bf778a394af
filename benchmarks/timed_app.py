"""The application that `speed.py --app` times. It makes two model calls, and notes how long each took."""

import os
import time
from pathlib import Path

from openai import OpenAI

client = OpenAI(base_url=os.environ["APP_URL"], api_key="unused")


def answer(message: str) -> str:
    for step in ("Plan", "Answer"):
        started = time.perf_counter()
        reply = client.chat.completions.create(
            model="stub", messages=[{"role": "user", "content": f"{step}: {message}"}]
        )
        with Path("seconds.txt").open("a") as file:
            print(time.perf_counter() - started, file=file)
    return reply.choices[0].message.content or ""


if __name__ == "__main__":
    for number in range(200):
        answer(str(number))
