"""Carrying out a run: its steps, and putting its host back afterwards."""
