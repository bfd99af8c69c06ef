"""Reading a screen with no model: evidence in, a reading out. No I/O."""
