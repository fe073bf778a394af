"""Can the model read an image: text, a table, a chart, counts and positions, and what is not there?"""

from harness import Suite

SUITE = Suite(
    "vision", "reads text, tables, charts and shapes in images", common_words=["vision"], generates=True
)
