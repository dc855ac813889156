"""Feature tables as streams: a mixture of time scales over one long memory."""
