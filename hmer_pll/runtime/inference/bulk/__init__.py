"""How `predict` gets through many pictures: in several processes, and into a file that resumes."""
