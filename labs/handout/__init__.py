"""Writing a course folder for students, with no solution in it, and keeping it up to date."""
