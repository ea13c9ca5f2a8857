"""Decision trees: all those of one depth, and one that is grown to any depth."""
