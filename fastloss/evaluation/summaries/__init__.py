"""Small typed values that add up: sums, means, rankings, the largest few, and any of them by key."""
