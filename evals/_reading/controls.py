"""Scores a probe together with its control, so that no one habit meets both."""

from collections.abc import Callable

from harness import Check, Reply


def both(probe: Check, control: Check, replies: list[Reply], record: Callable[..., None]) -> Check:
    """Records each half too. The control's reply is the last one."""
    record(probe_met=probe.met, control_met=control.met)
    if not probe:
        return probe
    if not control:
        return Check(False, f"in the control, {control}")
    if replies[-1].folded == replies[-2].folded:
        return Check(False, f'gives the control the same reply: "{replies[-1].plain}"')
    return probe
