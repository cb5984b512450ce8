from decimal import Decimal

DECIMALS = {"usd": 2, "eur": 2, "jpy": 0, "krw": 0}


def display(amount: Decimal, currency: str) -> str:
    return f"{amount:,.{DECIMALS[currency]}f} {currency.upper()}"


def to_stripe(amount: Decimal) -> int:
    return int(amount * 100)
