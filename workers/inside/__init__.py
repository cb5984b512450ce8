"""Code that runs inside the container. It uses the standard library only and trusts nothing to the app."""
