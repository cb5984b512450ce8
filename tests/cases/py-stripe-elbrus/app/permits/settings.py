import os

PUBLIC_URL = os.getenv("PUBLIC_URL", "http://localhost:8000")
DB_PATH = os.getenv("PERMITS_DB", "permits.db")
STRIPE_SECRET_KEY = os.environ["STRIPE_SECRET_KEY"]
STRIPE_WEBHOOK_SECRET = os.environ["STRIPE_WEBHOOK_SECRET"]
PRICES = {
    "monthly": os.environ["STRIPE_PRICE_MONTHLY"],
    "yearly": os.environ["STRIPE_PRICE_YEARLY"],
}
