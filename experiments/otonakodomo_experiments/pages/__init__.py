"""Templates, charts and the replay: the only code that writes HTML, Markdown or LaTeX.

It is handed data. It plays no game, judges none, and opens no folder.
"""
