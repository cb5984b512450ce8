import click


@click.command("worker")
@click.option("--concurrency", type=click.IntRange(1), help="Jobs at once. [default: TWINPROOF_WORKERS, or 2]")
@click.option("--beat", is_flag=True, help="Run the scheduler instead. A deployment needs one.")
def command(concurrency: int | None, beat: bool) -> None:
    """Run jobs for a server that has Redis."""
    import tempfile

    from app import logs
    from app.cli import memory
    from app.errors import BadInput
    from app.settings import Settings
    from app.storage.backend import Backend

    settings = Settings.from_env(workers=concurrency)
    if not settings.redis_url:
        raise BadInput(
            cause="TWINPROOF_REDIS_URL is not set.",
            next_step="Set it to the server's Redis. Without Redis, `twinproof serve` runs jobs itself.",
        )

    from celery import signals

    from workers.queue import celery_app
    from workers.queue.isolation import require_isolation

    logs.configure(verbose=True)
    signals.setup_logging.connect(lambda **_: None, weak=False)
    app = celery_app.make_app(settings)
    if beat:
        app.start(["--quiet", "beat", "--schedule", f"{tempfile.gettempdir()}/schedule"])
        return
    if not settings.local:
        require_isolation(settings)
    Backend.open(settings).close()
    memory.for_a_server()
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--concurrency={settings.workers}", *alone])
