"""Plots, and self-contained HTML pages made of them."""
