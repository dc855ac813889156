"""Labels from columns, names and tables of intervals."""
