"""The transcript against a real llama.cpp server. docs/measurements.md has the figures.

It uses the `llama-server` on PATH, or installs conda-forge's, and downloads its model from Hugging
Face. Both are kept in .cache/, and take under 2 GB. All parts take a quarter of an hour or more.
Outside `eval` the model is asked for the activity alone. That favours `transcript`, because this
model repeats its events, which would end epochs early.
"""

from pathlib import Path

CACHE = Path(__file__).resolve().parents[3] / ".cache" / "bench-local"
