"""The student's side of a deadline: the scorecard, and the archive that is handed in."""
