"""What each decision costs: the values of options, and the suites of positions that have them."""
