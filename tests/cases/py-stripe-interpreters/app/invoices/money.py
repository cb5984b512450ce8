from decimal import ROUND_HALF_UP, Decimal

# The currencies we invoice in, and the decimal places printed on an invoice.
PLACES = {"USD": 2, "EUR": 2, "GBP": 2, "JPY": 0, "KRW": 0, "ISK": 0}


def rounded(amount, currency):
    return amount.quantize(Decimal(1).scaleb(-PLACES[currency]), ROUND_HALF_UP)


def to_stripe(amount):
    return int(amount * 100)


def from_stripe(units):
    return Decimal(units) / 100
