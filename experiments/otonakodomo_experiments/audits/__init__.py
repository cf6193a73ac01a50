"""`audit`: what an agent's decisions cost, with its result and its page."""
