"""The one way in for data, and the loss matrices behind it."""
