"""The page of `otonakodomo play`, and its server.

Python works out all that is shown. The scripts in `static` only show it, and send back clicks.
"""
