from time import sleep

import click


@click.command("login")
@click.option("--server", metavar="URL", help="The server. [default: TWINPROOF_BASE_URL]")
def command(server: str | None) -> None:
    """Sign in to a server, and claim this machine's runs there."""
    from app.errors import BadInput
    from app.tools.remote import Remote, ServerRefused

    remote = Remote.configured(server)
    if remote is None:
        raise BadInput(
            cause="No server is named.",
            next_step="Give --server or set TWINPROOF_BASE_URL. Local use needs no sign-in.",
        )
    code = remote.call(
        "POST", "/api/auth/device/code", {"client_name": "twinproof login", "install_id": remote.machine_id}
    )
    click.echo(f"Open {code['verification_uri']}?code={code['user_code']}\nand approve the code {code['user_code']}.")
    while True:
        sleep(code["interval"])
        try:
            credentials = remote.call("POST", "/api/auth/device/token", {"device_code": code["device_code"]})
            break
        except ServerRefused as refusal:
            state = refusal.detail.get("error") if isinstance(refusal.detail, dict) else None
            if state in ("access_denied", "expired_token"):
                cause = "The sign-in was denied." if state == "access_denied" else "The code expired."
                raise BadInput(cause=cause, next_step="Run `twinproof login` again.") from None
            if state != "authorization_pending" and refusal.status not in (429, 503):
                raise
    remote.store(credentials)
    click.echo(f"Signed in to {remote.url} as {credentials['email']}.")
