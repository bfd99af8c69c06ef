"""Prices, the ledger's writer and totals, the budget, and telemetry."""
