"""Experiments on recordings and providers.

`runner` feeds recordings to a classifier, a step at a time. The commands `replay` and `eval`
and the demo's story iterate over it. `simulation` runs it under a simulated cache, for the bills
that `bench` and `tune` compare and for the price that `eval` quotes. `probe` needs no recording.
"""
