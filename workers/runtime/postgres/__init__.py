"""The throwaway Postgres of an app: a real server within its container."""
