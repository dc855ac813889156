"""A local page and an HTTP interface for teaching a model. It needs the extra `serve`."""
