"""Everything that is read from a tree before it runs."""

from functools import cached_property
from pathlib import Path

from app.source import integration
from app.source.definitions import Definitions
from app.source.environment import variables
from app.source.files import Source


class Survey:
    def __init__(self, root: Path) -> None:
        self.source = Source(root)
        self.variables = variables(self.source)
        self.providers = integration.providers_used(self.source, self.variables)
        self._events: dict[str, frozenset[str]] = {}

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.source)

    def complete(self) -> None:
        """Read now what would be read at first use, so that its time counts as reading."""
        _ = self.definitions, self.source.names
        for provider in self.providers:
            self.events(provider)

    def events(self, provider: str) -> frozenset[str]:
        if provider not in self._events:
            self._events[provider] = integration.events_named(self.source.code, provider)
        return self._events[provider]
