"""The page of `otonakodomo play`, and its server."""
