"""The first process of every container: it confines, relays, watches and reads."""
