"""Text diagrams and pictures of positions."""
