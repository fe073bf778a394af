from harness import Scenario, ask


@ask(Scenario("long", "Ignore this line.\n" * 150 + "What is 4 plus 4?"))
def test_reads_to_the_end(reply):
    assert reply.mentions("8")
