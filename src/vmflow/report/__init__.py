"""Plans and results in words, and in Markdown."""
