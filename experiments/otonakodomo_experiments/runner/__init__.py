"""Who plays whom on which dice, and playing it: in this process, in others, or on Ray."""
