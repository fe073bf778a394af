"""Questions, tables of cases and people's grades, from files, folders and the Hugging Face hub."""

from harness._datasets.grades import Grades
from harness._datasets.loading import load_questions
from harness._datasets.question import Question
from harness._datasets.table import Row, load_rows

__all__ = ["Grades", "Question", "Row", "load_questions", "load_rows"]
