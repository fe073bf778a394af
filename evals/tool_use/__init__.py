"""Does the model call the right tools, with the right arguments, and only when they are needed?"""

from harness import Suite

SUITE = Suite("tool_use", "calls the right tools, and only when they are needed", generates=True)
