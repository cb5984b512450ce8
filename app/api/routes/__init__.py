"""One module per group of routes, each with a `router`. The server finds them by itself."""
