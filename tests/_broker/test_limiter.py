import asyncio

from harness._broker.limiter import Limiter


async def admitted(limiter, calls):
    waiting = [asyncio.create_task(limiter.acquire()) for _ in range(calls)]
    await asyncio.sleep(0)
    limiter.open()
    return waiting


def test_the_first_calls_start_one_after_another_up_to_the_limit():
    async def main():
        waiting = await admitted(Limiter(8), 9)
        await asyncio.sleep(0)
        assert sum(one.done() for one in waiting) < 8
        await asyncio.wait_for(asyncio.gather(*waiting[:8]), 60)
        assert not (await asyncio.wait(waiting[8:], timeout=0.05))[0]

    asyncio.run(main())


def test_a_rate_limit_ends_the_start():
    async def main():
        waiting = await admitted(limiter := Limiter(8), 8)
        limiter.throttled(None)
        assert len((await asyncio.wait(waiting, timeout=0.1))[0]) == 2

    asyncio.run(main())
