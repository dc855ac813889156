"""Notice a change, say what kind it is, recalibrate, and keep meanings apart."""
