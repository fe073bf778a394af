from harness import Suite

SUITE = Suite("brief", "answers in few letters")
