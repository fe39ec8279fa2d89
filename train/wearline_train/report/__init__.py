"""Results for the terminal and for a page."""
