"""`evaluate`: ratings on the frozen ladder, and the score card that holds them."""
