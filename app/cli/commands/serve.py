import click


@click.command("serve")
@click.option("--host", help="The address to listen on. [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one. [default: 8787]")
def command(host: str | None, port: int | None) -> None:
    """Serve sandboxes, receipts, the API and the dashboard."""
    import logging
    import signal
    import socket
    import sys
    from contextlib import closing, suppress
    from dataclasses import replace

    import uvicorn

    from app import logs
    from app.api import connections
    from app.cli import memory
    from app.errors import BadInput
    from app.server import create_app
    from app.settings import Settings
    from app.storage.backend import Backend
    from app.storage.errors import Unavailable
    from app.tools import account
    from app.tools.context import Context
    from workers.queue.isolation import NotIsolated, require_isolation

    settings = Settings.from_env(host=host, port=port)
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise BadInput(
            cause=f"Can't listen on {settings.host} port {settings.port}: {error}.",
            next_step="Choose another with --host and --port.",
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings = replace(settings, port=listener.getsockname()[1])
    logs.configure(verbose=not settings.local)
    if settings.workers and not settings.local and not settings.redis_url:
        try:
            require_isolation(settings)
        except NotIsolated as refusal:
            logging.getLogger(__name__).error("%s", refusal)
    # The event loop gives up the interpreter at every read and write, and a busy thread keeps it for this long.
    sys.setswitchinterval(0.0005)
    # Uvicorn shuts down gracefully, then raises the signal again. Exiting by exception lets the clean-up below run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with listener, closing(Backend.open(settings)) as backend:
        config = connections.config(
            create_app(backend),
            proxy_headers=bool(settings.trusted_proxies) and not settings.local,
            forwarded_allow_ips=settings.trusted_proxies,
            limit_concurrency=2000,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
        )
        with suppress(Unavailable):
            account.note_address(backend)
        click.echo(f"Twinproof is at {settings.base_url}")
        if settings.local:
            try:
                click.echo(f"One-time sign-in link: {account.sign_in_link(Context(backend, signed_in=True))}")
            except Unavailable as error:
                # On a full disk, what is stored can still be read.
                click.echo(f"There is no sign-in link. {error.cause} Run `twinproof keys link` later.", err=True)
        memory.for_a_server()
        uvicorn.Server(config).run([listener])
