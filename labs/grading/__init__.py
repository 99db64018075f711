"""Marking a class: from archives that nobody trusts to feedback and a gradebook."""
