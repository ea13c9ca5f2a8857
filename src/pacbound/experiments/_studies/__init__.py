"""The experiments that come ready to run."""
