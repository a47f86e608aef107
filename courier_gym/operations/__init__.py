"""Running a fitted city: monitoring it against newer orders."""
