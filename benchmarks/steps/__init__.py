"""Where all of a running server's time goes."""
