"""What each column is, whose each row is, and in which unit."""
