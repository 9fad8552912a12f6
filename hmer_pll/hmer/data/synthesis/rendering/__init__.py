"""From a draft to its picture: the pen, the paper and the camera."""
