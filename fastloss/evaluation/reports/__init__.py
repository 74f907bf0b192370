"""One file for each report: its per-sample values, its summaries, and its figures."""
