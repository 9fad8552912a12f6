"""The figures of docs/deciding.md."""
