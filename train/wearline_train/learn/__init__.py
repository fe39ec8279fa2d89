"""Training the network, calibrating it, and exporting it."""
