"""Reads trade calls as channels and friends write them. It is pure: no model, exchange or storage.

`reader.read` says what a text is. `pricing.fitting` then holds a call against the live price.
"""
