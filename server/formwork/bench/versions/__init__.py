"""Two versions of a grammar on the same cases, and the floor of the fallback."""
