"""What the app did and shows."""
