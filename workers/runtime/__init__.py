"""How a user's app is installed, booted and watched in a container."""
