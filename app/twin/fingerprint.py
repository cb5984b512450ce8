"""How to recognise a provider in an app's source and traffic."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fingerprint:
    title: str
    python_modules: tuple[str, ...] = ()
    node_packages: tuple[str, ...] = ()
    """Names, or scope prefixes that end in `/`."""
    hosts: tuple[str, ...] = ()
    """Exact names, or suffixes that start with `.`."""
    env_words: tuple[str, ...] = ()
    signature_headers: tuple[str, ...] = ()
    event_types: tuple[str, ...] = ()

    def serves(self, host: str) -> bool:
        host = host.lower().rstrip(".")
        return any(host.endswith(known) if known.startswith(".") else host == known for known in self.hosts)
