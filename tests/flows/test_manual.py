from pathlib import Path

from app.flows.manual import render


def test_the_providers_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "providers.md"

    assert page.read_text(encoding="utf-8") == render(), "Run: python -m app.flows.manual > docs/providers.md"
