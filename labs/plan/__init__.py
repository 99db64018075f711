"""A solution as data: launchers are traced on stand-in arrays, and what they do is a plan."""
