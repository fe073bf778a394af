"""Python runs this as it starts in a child process of an application, whose PYTHONPATH has this folder."""

import os
import sys
from importlib import machinery, util
from pathlib import Path

_HERE, _NAME = Path(__file__).parent, "harness._targets.app_hooks"


def _run(spec: "machinery.ModuleSpec | None") -> None:
    if spec and spec.loader:
        sys.modules[spec.name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])


# By its path, since the child's environment need not have the harness.
_run(util.spec_from_file_location(_NAME, _HERE.with_name("app_hooks.py")))
_hooks = sys.modules[_NAME]
if _address := os.environ.get(_hooks.ADDRESS_VARIABLE):
    _hooks.for_life = _hooks.watching(_address)  # type: ignore[attr-defined]
    _hooks.for_life.__enter__()
# The file of this name that Python would have run otherwise.
sys.path[:] = [path for path in sys.path if path != str(_HERE)]
_run(machinery.PathFinder.find_spec("sitecustomize"))
