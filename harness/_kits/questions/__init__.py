"""Multiple-choice questions and people's grades, from files, folders and the Hugging Face hub."""

from harness._kits.questions.grades import Grades
from harness._kits.questions.loading import iter_questions, load_questions
from harness._kits.questions.question import Question

__all__ = ["Grades", "Question", "iter_questions", "load_questions"]
