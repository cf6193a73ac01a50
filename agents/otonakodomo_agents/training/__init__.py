"""What all learners share: settings, the run folder and the loop."""
