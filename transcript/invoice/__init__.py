"""Checking the ledger against a Google Cloud billing export."""
