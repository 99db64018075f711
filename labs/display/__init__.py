"""Tables, plots and words. Nothing that measures imports anything from here."""
