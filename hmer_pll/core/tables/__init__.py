"""Reading and writing users' tables: rows, named columns and cells."""
