"""One alert when an integration needs a person, and one all-clear."""
