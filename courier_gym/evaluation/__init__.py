"""Finding agents, playing episodes and judging the results."""
