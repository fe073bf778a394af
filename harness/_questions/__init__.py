"""Multiple-choice questions from files, folders and the Hugging Face hub."""

from harness._questions.question import Question
from harness._questions.sources import load_questions

__all__ = ["Question", "load_questions"]
