"""PaPi and the baselines, one file a method."""
