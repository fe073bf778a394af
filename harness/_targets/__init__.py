"""A module for each kind of target, and the hooks that see an application's calls."""
