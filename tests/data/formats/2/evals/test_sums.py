import pytest

from harness import Scenario, ask, examples

pytestmark = pytest.mark.business


def sums(options):
    for n in range(20):
        text = f"What is {n} plus {n}?"
        yield Scenario(f"s{n}", text, subject=("even", "odd")[n % 2], data=2 * n, identity=text)


@ask(sums)
@examples(met=["0"], missed=["1"])
def test_adds(reply, scenario, record):
    record(words=len(reply.words))
    assert reply.mentions(str(scenario.data))
