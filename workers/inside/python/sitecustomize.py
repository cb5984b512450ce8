"""Python imports this at start-up, because its folder is on PYTHONPATH."""

import twinproof_agent  # type: ignore[import-not-found]

twinproof_agent.start()
