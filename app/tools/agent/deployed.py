"""verify_app: trials of an app that is already running somewhere."""

from typing import Any

from app.tools import deployed
from app.tools.agent.tool import Answer, Arguments, QuickTool, name_field
from app.tools.context import Context
from app.tools.deployed import AppUnderTest, AppVerdict


class DeployedApp(AppUnderTest, Arguments):
    sandbox_id: str = name_field("The sandbox that the app uses, from quickrun.", required=True)


class Observed(AppVerdict, Answer):
    pass


def verify_app(context: Context, given: DeployedApp) -> Observed:
    return Observed(**dict(deployed.verify_app(context, given.sandbox_id, given)))


TOOLS: list[QuickTool[Any]] = [
    QuickTool(
        name="verify_app",
        title="Check a deployed app",
        description="Send repeated and forged webhooks to a running app of the user's that points at a sandbox, and"
        " judge it from outside. Call it with only `sandbox_id` first, for the app's settings. The trials change the"
        " app's data, so use a preview. It is never green for a fix.",
        arguments=DeployedApp,
        answer=Observed,
        run=verify_app,
        destructive=True,
        open_world=True,
    )
]
