"""One call made well: retries, back-off, the prompt cache, and the commit."""
