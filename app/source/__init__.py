"""The one reader of a user's tree: its files, what it uses, diffs and archives."""
