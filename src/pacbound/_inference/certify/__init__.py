"""A bound on one risk."""
