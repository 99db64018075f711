"""What a course sets and what a team writes: the course file, the rubric, the team and answers."""
