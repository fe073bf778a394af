"""Multiple-choice questions from files, folders and the Hugging Face hub, and people's grades for them."""

from harness._questions.grades import Grades
from harness._questions.loading import load_questions
from harness._questions.question import Question

__all__ = ["Grades", "Question", "load_questions"]
