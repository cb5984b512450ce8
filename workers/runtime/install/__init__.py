"""Installs dependencies into the cache, in containers that never see the code of the project."""
