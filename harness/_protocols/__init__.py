"""The catalogue, prices, and a module for each wire protocol: the only HTTP code."""
