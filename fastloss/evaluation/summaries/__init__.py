"""Small typed values that add up: sums, means, rankings, the largest few, and each by key."""
