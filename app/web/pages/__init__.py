"""One module per group of pages, each with a `router`. The server finds them by itself."""
