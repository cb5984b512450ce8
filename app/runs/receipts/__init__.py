"""A run as one self-contained HTML page, with no script and nothing to fetch."""

from app.runs.receipts.page import CONTENT_SECURITY_POLICY, badge, render, write_file

__all__ = ["CONTENT_SECURITY_POLICY", "badge", "render", "write_file"]
