import os

from mistralai.client import Mistral

client = Mistral(api_key=os.environ["STAND_IN_KEY"], server_url=os.environ["STAND_IN"])


def answer(way):
    asked = {"model": "mistral-small-latest", "messages": [{"role": "user", "content": way}]}
    if way == "stream":
        return "".join(event.data.choices[0].delta.content for event in client.chat.stream(**asked))
    if way == "embed":
        return str(client.embeddings.create(model="mistral-embed", inputs=[way]).data[0].embedding)
    return client.chat.complete(**asked).choices[0].message.content
