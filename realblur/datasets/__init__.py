"""Sets of pairs: reading, splitting, exporting and loading them."""
