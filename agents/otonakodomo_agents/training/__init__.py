"""What all learners share. `loop` is the place to start reading.

- `settings`, `settings_file` and `algorithms`: what to train.
- `learner`: what the loop asks of an algorithm.
- `loop` and `signals`: learn, evaluate, save and stop.
- `run`, `reports` and `weights`: what is kept on disk.
"""
