"""The HTTP API of `serve`, and the page that uses it."""
