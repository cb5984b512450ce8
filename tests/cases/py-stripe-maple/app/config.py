from os import environ

STRIPE_API_KEY = environ["STRIPE_API_KEY"]
WEBHOOK_SECRET = environ["STRIPE_WEBHOOK_SECRET"]
BASE_URL = environ.get("BASE_URL", "http://localhost:5000")

# Monthly plans. Minutes are added every month and roll over.
PLANS = {
    "hobby": {"price": environ["PRICE_HOBBY"], "minutes": 120},
    "studio": {"price": environ["PRICE_STUDIO"], "minutes": 600},
}

# One-off pack, with or without a plan.
PACK = {"cents": 700, "minutes": 60}
