"""Which API version an app's events get. The SDKs' own versions are from their `apiVersion` files, by release."""

import pytest
import stripe

from app.source.files import Source
from app.source.stripe_version import stripe_version

JS = {"server.js": "const stripe = require('stripe')(key); use(invoice.subscription, sub.current_period_end)"}
PY = {"api/main.py": "import stripe\ninvoice.subscription"}


@pytest.mark.parametrize(
    ("files", "version"),
    [
        (JS, None),
        (JS | {"package.json": '{"dependencies": {"stripe": "^16.12.0"}}'}, "2024-06-20"),
        (JS | {"package.json": '{"dependencies": {"stripe": "^17.0.0"}}'}, "2025-02-24.acacia"),
        (JS | {"package.json": '{"dependencies": {"stripe": "~17.3.1"}}'}, "2024-10-28.acacia"),
        (JS | {"package.json": '{"dependencies": {"stripe": "18.x"}}'}, "2025-08-27.basil"),
        (JS | {"package.json": '{"dependencies": {"stripe": "latest"}}'}, stripe.api_version),
        (
            JS
            | {
                "package.json": '{"dependencies": {"stripe": "^17.0.0"}}',
                "package-lock.json": '{"packages": {"node_modules/stripe": {\r\n"version": "17.4.0"}}}',
            },
            "2024-11-20.acacia",
        ),
        (JS | {"pnpm-lock.yaml": "packages:\n  stripe@14.25.0:\n"}, "2023-10-16"),
        (JS | {"yarn.lock": 'stripe@^19.0.0:\n  version "19.1.0"\n'}, "2025-09-30.clover"),
        ({"f/index.ts": "import Stripe from 'https://esm.sh/stripe@14?target=deno'"}, "2023-10-16"),
        (PY | {"requirements.txt": f"flask\nstripe=={stripe.VERSION}\n"}, stripe.api_version),
        (PY | {"api/requirements.txt": "\ufeffStripe >= 8, <12\r\n"}, "2025-02-24.acacia"),
        (PY | {"pyproject.toml": '[project]\ndependencies = ["stripe~=10.3"]'}, "2024-06-20"),
        (PY | {"pyproject.toml": '[tool.poetry.dependencies]\nstripe = "^9.1"'}, "2024-04-10"),
        (PY | {"uv.lock": '[[package]]\nname = "stripe"\nversion = "12.0.1"'}, "2025-03-31.basil"),
        ({"a.py": 'stripe.api_version = "2024-06-20"', "requirements.txt": "stripe>=16"}, "2024-06-20"),
        ({"a.ts": "new Stripe(key, { apiVersion: '2025-02-24.acacia' })"}, "2025-02-24.acacia"),
        ({"a.ts": "new Stripe(key); createClient({ apiVersion: '2024-01-01' })"}, None),
    ],
)
def test_the_version_is_the_pinned_one_or_the_sdks_and_never_read_off_the_fields(tmp_path, files, version):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert stripe_version(Source(tmp_path)) == version
