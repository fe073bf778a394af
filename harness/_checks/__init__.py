"""Pure checks on the text of a reply."""
