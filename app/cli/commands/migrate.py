import click


@click.command("migrate")
@click.option("--create-bucket", is_flag=True, help="Also make the S3 bucket if it is missing.")
def command(create_bucket: bool) -> None:
    """Bring the database to this release's schema."""
    from contextlib import closing

    from app.settings import Settings
    from app.storage.backend import Backend
    from app.storage.blobs import S3Blobs

    with closing(Backend.open(Settings.from_env())) as backend:
        if create_bucket and isinstance(backend.blobs, S3Blobs):
            backend.blobs.create_bucket()
        backend.blobs.check()
    click.echo("The database is up to date, and the blob store is usable.")
