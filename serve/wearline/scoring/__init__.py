"""From a window to its prediction, and the reasons for it."""
