"""Reading answers and tables in the forms that users keep them in."""
