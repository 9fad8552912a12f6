"""Image classifiers, and what PaPi adds to them."""
