"""The transcript: what a call sends. It extends the epoch or resets it, within the cap."""
