"""What is remembered of a fleet: from readings, events and predictions to alerts and forecasts."""
