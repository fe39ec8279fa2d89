"""The fleet console: static files, served at `/`."""
