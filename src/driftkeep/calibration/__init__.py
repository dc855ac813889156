"""The geometry of a sensor that was turned, mirrored or rescaled, and of mending it."""
