"""The front page's scorecard, from the saved notebooks and the last build. It runs nothing."""
