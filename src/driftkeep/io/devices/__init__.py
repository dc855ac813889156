"""Devices' own formats, and what the exports of apps say of themselves."""
