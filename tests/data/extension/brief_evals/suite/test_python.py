from harness import Scenario, ask


@ask(Scenario("method", "a b c"), suite="brief")
def test_short(reply):
    assert reply.max_letters(4)
