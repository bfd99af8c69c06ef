"""Real coding agents against a scripted model: `make agents`. pytest collects nothing here."""
