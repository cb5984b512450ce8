from decimal import Decimal


def _prices(**by_currency):
    return {currency: Decimal(amount) for currency, amount in by_currency.items()}


TEAS = {
    "sencha": ("Shizuoka sencha, 100 g", _prices(usd="14.50", eur="13.90", jpy="1800", krw="19000")),
    "hojicha": ("Roasted hojicha, 100 g", _prices(usd="9.95", eur="9.40", jpy="1200", krw="13000")),
    "gyokuro": ("Uji gyokuro, 50 g", _prices(usd="32.00", eur="29.90", jpy="4200", krw="43000")),
}

# One charge a parcel, however many tins are in it.
POSTAGE = _prices(usd="8.00", eur="7.50", jpy="600", krw="9000")
