"""What is left out of a window, and why."""
