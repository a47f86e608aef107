"""Maps, animations and reports."""
