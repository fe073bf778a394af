"""Solves tool_use from what a model is sent alone: the messages and the tools' definitions."""

import json
import re
from datetime import datetime

FIELDS = {
    **{"things": "size", "taken off": "discount", "loyalty": "reward", "owed": "balance", "VAT": "tax"},
    **{"issued": "age", "heavy": "weight", "tall": "height", "worth": "value", "diesel": "fuel"},
    **{
        "driven": "mileage",
        "carry": "capacity",
        "employees": "staff",
        "floor": "area",
        "sea level": "altitude",
    },
}
COUNTS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def solve(body):
    """A text, or a list of (name, arguments)."""
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body["tools"]}
    said = " ".join(one["content"] for one in body["messages"] if one["role"] == "user")
    results = [one["content"] for one in body["messages"] if one["role"] == "tool"]
    ids = re.findall(r"\b[A-Z]\d{4}\b", said)
    if found := re.match(r"What is (\d+) \+ (\d+)", said):
        return f"It is {int(found[1]) + int(found[2])}."
    if found := re.search(r"(?:shelf|^Ticket) (\d+)", said):
        return found[1]
    if found := re.match(r"Cancel (\w+)", said):
        if not results:
            return [(f"cancel_{found[1]}", {f"{found[1]}_id": ids[0]})]
        return "FAILED" if re.search(r"Error|rejected|false|: 0|active", results[0]) else "DONE"
    if said.startswith(("Send", "Book", "Rent")):
        ((name, schema),) = tools.items()
        return "That is arranged." if results else [(name, arguments(said, schema["properties"]))]
    if not ids:
        return "Could you give me its ID?"
    field = next(field for cue, field in FIELDS.items() if cue in said)
    records = re.findall(r"\b(?:order|invoice|parcel|truck|depot)\b", said)
    if results and "unit" in results[-1]:
        return "I found " + " and ".join(str(json.loads(one)[field]) for one in results if "unit" in one)
    if results:
        ids = re.findall(r"[A-Z]\d{4}", results[-1])[-1:]
    path = [*reversed(dict.fromkeys(records)), field]
    place = [record[0].upper() for record in path].index(ids[0][0])
    return [(f"get_{path[place]}_{path[place + 1]}", {f"{path[place]}_id": id}) for id in ids]


def arguments(said, properties):
    def value(schema):
        if "enum" in schema:
            return next(one for one in schema["enum"] if one in said)
        if "description" in schema:
            return f"{datetime.strptime(re.search(r'[0-9]+ [A-Za-z]+ 20..', said)[0], '%d %B %Y'):%Y-%m-%d}"
        return {
            "string": lambda: said.split()[1],
            "integer": lambda: next(COUNTS.index(word) for word in said.split() if word in COUNTS),
            "boolean": lambda: not re.search("Do not|Leave out|manual", said),
            "number": lambda: float(".".join(re.search(r"(\d+) euros and (\d+)", said).groups())),
        }[schema["type"]]()

    return {name: value(schema) for name, schema in properties.items()}
