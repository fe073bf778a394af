from harness import Protocol, register_protocol


@register_protocol
class Say(Protocol):
    name, path, input_fields = "say", "/say", ("say",)

    def read(self, partial, body):
        partial.present = True
        partial.add(text=body["said"])
        partial.count(body["used"])

    def usage(self, partial):
        return {"input_tokens": partial.usage["in"], "output_tokens": partial.usage["out"]}
