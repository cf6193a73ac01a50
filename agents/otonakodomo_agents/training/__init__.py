"""The loop around a learner, and the folder of its run."""
