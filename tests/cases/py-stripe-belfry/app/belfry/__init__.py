"""St Aldhelm's bell restoration fund."""
