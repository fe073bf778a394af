"""The one owner of the network, the money and the recordings."""
