"""Bytes to rows: delimited text, printed lines, workbooks and JSON."""
