"""Long texts to ask about: fictional notes, and the user's own with their names replaced."""

from harness._kits.notes.name_map import anonymizer
from harness._kits.notes.notes import Notes

__all__ = ["Notes", "anonymizer"]
