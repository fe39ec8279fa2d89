"""What is learnt of a fleet before training: its regimes, and what is normal for each sensor."""
