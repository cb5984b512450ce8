"""What every phase of one project shares, and the containers that it starts for them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from app.progress import Progress
from app.proof.ports import CannotRun
from workers.inside.supervisor.network import PROXY_PORT
from workers.runtime.cache import Cache
from workers.runtime.container import Container, Stream
from workers.runtime.fileset import FileSet
from workers.runtime.limits import Limits
from workers.runtime.relay.registry import Proxy, Registries, trusted_certificates
from workers.runtime.runners.base import KIT, Mount, Runner
from workers.runtime.runners.kit import AUTHORITY

CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE")


@dataclass(frozen=True)
class Phases:
    runner: Runner
    kit: Path
    shared_cache: Cache
    """For what no tenant's code has touched."""
    cache: Cache
    limits: Limits
    progress: Progress
    hosted: bool

    def base_env(self) -> dict[str, str]:
        basics = {"PATH": self.runner.search_path(), "HOME": "/home/app", "LANG": "C.UTF-8", "TZ": "UTC"}
        basics.update(NO_COLOR="1", TWINPROOF_PYTHON=self.runner.require("python3"))
        return {**basics, **dict.fromkeys(CA_VARIABLES, AUTHORITY)}

    def container(
        self,
        mounts: Sequence[Mount],
        on_stream: Callable[[str, str, Stream], None] = lambda service, host, stream: None,
        on_unreachable: Callable[[str], None] = lambda address: None,
        building: bool = False,
    ) -> Container:
        limits = replace(self.limits, memory=self.limits.build_memory) if building else self.limits
        return Container(self.runner, [Mount(self.kit, KIT), *mounts], limits, self.progress, on_stream, on_unreachable)

    def download_env(self) -> dict[str, str]:
        proxy = f"http://127.0.0.1:{PROXY_PORT}"
        return {**self.base_env(), **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"), proxy)}

    @contextlib.contextmanager
    def downloading(self, mounts: Sequence[Mount], registries: Registries) -> Iterator[Container]:
        """A container that reaches package registries. It gets none of the project's code."""
        proxy = Proxy(registries.addresses(), public_too=not self.hosted)
        with self.container(mounts, proxy.serve, building=True) as container:
            container.unpack(FileSet({}).with_texts({AUTHORITY: trusted_certificates()}))
            try:
                yield container
            except CannotRun as error:
                # A limit that ended it also cut its downloads short, which says nothing of the registry.
                failure = error if container.failure else _explained(error, proxy)
                failure.output = registries.redact(failure.output)
                raise failure from None


def _explained(error: CannotRun, proxy: Proxy) -> CannotRun:
    cause, next_step = error.cause, error.next_step
    if proxy.unreachable:
        cause += f" The registry {', '.join(sorted(proxy.unreachable))} can't be reached."
        next_step = "Check this machine's network and registry settings, and run it again."
    elif proxy.refused:
        cause += f" It asked for {', '.join(sorted(proxy.refused))}, which is not a configured registry."
        next_step = "Take that dependency from the registry, or add the host to TWINPROOF_REGISTRY_HOSTS."
    at_fault = error.app_at_fault and not proxy.unreachable
    return CannotRun(cause=cause, next_step=next_step, output=error.output, app_at_fault=at_fault)
