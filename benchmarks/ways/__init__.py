"""Every way in and out, on a fleet with dates, and on one of ten times its size."""
