"""Reading users' files as they are saved, and writing ours whole or not at all."""
