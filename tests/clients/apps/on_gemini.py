import asyncio
import os

from google import genai
from google.oauth2.credentials import Credentials

KEY, OPTIONS = os.environ["STAND_IN_KEY"], {"base_url": os.environ["STAND_IN"]}
# A replay has a stand-in for the default login.
LOGIN = None if "GOOGLE_APPLICATION_CREDENTIALS" in os.environ else Credentials(KEY)
client = genai.Client(api_key=KEY, http_options=OPTIONS)
vertex = genai.Client(
    vertexai=True, project="p", location="us-east5", credentials=LOGIN, http_options=OPTIONS
)


def weather(city: str) -> str:
    """Today's weather."""
    return "sunny"


def answer(way):
    asked = {"model": "gemini-2.5-flash", "contents": way}
    if way == "stream":
        return "".join(piece.text for piece in client.models.generate_content_stream(**asked))
    if way == "async":
        return asyncio.run(client.aio.models.generate_content(**asked)).text
    if way == "embed":
        return str(
            client.models.embed_content(model="gemini-embedding-001", contents=way).embeddings[0].values
        )
    config = {"tools": [weather]} if way == "tool" else None
    return (vertex if way == "vertex" else client).models.generate_content(**asked, config=config).text
