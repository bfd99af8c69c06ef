"""Frames: cleaning, redaction, what changed between two, and turns. No I/O."""
