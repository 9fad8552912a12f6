"""From a label file in any of its forms to rows of a name and a text."""
