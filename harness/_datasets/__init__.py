"""Multiple-choice questions from files, folders and the Hugging Face hub, and people's grades for them."""

from harness._datasets.grades import Grades
from harness._datasets.loading import load_questions
from harness._datasets.question import Question

__all__ = ["Grades", "Question", "load_questions"]
