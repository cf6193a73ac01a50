"""What all learners share: settings, the loop, the run's folder, past policies and weights."""
