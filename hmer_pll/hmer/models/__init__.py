"""The formula network, one file a part."""
