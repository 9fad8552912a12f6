"""The bundled reader's network, which points at each symbol as it writes it."""
