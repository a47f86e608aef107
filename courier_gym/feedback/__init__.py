"""The same points, learnt from labels, from nothing and from rewards."""
