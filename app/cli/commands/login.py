from time import sleep

import click


@click.command("login")
@click.option("--server", metavar="URL", help="The server. [default: TWINPROOF_BASE_URL]")
def command(server: str | None) -> None:
    """Sign in to a server, and claim this machine's runs there."""
    from app.errors import BadInput, TwinproofError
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
    trouble = ""
    for _ in range(code["expires_in"] // code["interval"]):
        sleep(code["interval"])
        try:
            credentials = remote.call("POST", "/api/auth/device/token", {"device_code": code["device_code"]})
            break
        except TwinproofError as error:
            detail = error.detail if isinstance(error, ServerRefused) else None
            state = detail.get("error") if isinstance(detail, dict) else None
            if state in ("access_denied", "expired_token"):
                cause = "The sign-in was denied." if state == "access_denied" else "The code expired."
                raise BadInput(cause=cause, next_step="Run `twinproof login` again.") from None
            if not state and not trouble:
                click.echo(f"{error.cause} Still waiting.", err=True)
            trouble = "" if state else error.cause
    else:
        raise BadInput(cause=f"The code expired. {trouble}".strip(), next_step="Run `twinproof login` again.")
    remote.store(credentials)
    click.echo(f"Signed in to {remote.url} as {credentials['email']}.")
