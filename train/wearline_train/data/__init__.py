"""From files to a fleet of assets."""
