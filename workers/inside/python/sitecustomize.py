"""Python imports this at start-up, because its folder is on PYTHONPATH."""

import twinproof_agent

twinproof_agent.start()
