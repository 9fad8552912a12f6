"""Reading and writing users' tables. Each form is read to a `Sheet`, which finds its columns."""
