"""The page on which a person goes through doubtful labels, of formulas or of classes."""
