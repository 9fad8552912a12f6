"""Reading labels and images in the forms that users and other projects keep them in."""
