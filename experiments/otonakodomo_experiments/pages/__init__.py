"""Templates and charts: the only code that writes HTML, Markdown or LaTeX."""
