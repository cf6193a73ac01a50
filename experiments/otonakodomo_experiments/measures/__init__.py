"""What games show: rates and ratings with their intervals, and the results that hold them."""
