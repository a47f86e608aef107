"""Pictures, animations and the parts of a page."""
