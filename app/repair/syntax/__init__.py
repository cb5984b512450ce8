"""One view of Python, JavaScript and TypeScript syntax, and of how values move through it."""
