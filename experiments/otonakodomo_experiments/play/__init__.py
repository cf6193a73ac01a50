"""The page of `otonakodomo play` and its server, and the replays of `otonakodomo replay`.

Python works out all that is shown. The scripts in `static` only show it, and send back clicks.
"""
