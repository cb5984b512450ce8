import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    stripe_key: str = os.environ["STRIPE_SECRET_KEY"]
    webhook_secret: str = os.environ["STRIPE_WEBHOOK_SECRET"]
    office_key: str = os.environ["OFFICE_KEY"]
    base_url: str = os.getenv("BASE_URL", "http://localhost:8000")
    db_path: str = os.getenv("DB_PATH", "tours.db")
    adult_cents: int = 3800
    child_cents: int = 1900
    checkout_minutes: int = 35


settings = Settings()
