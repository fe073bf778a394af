from harness import Check, check, metric


@check
def max_letters(reply, count: int, spaces: bool = False):
    """Has at most this many letters."""
    found = len(reply.text if spaces else reply.text.replace(" ", ""))
    return Check(found <= count, f"{found} letters, limit {count}", credit=0.25, measured=found)


@metric(aggregate=max, higher_is_better=False)
def longest(result):
    return result.values.get("max_letters")
