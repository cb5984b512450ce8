from typing import NamedTuple


class Tea(NamedTuple):
    name: str
    cents: int


TEAS = {
    "assam": Tea("Assam, 100 g", 850),
    "sencha": Tea("Sencha, 100 g", 1200),
    "oolong": Tea("High mountain oolong, 50 g", 1875),
}

DELIVERY_CENTS = 495
FREE_DELIVERY_FROM_CENTS = 4000
GIFT_WRAP_CENTS = 300


def delivery_for(subtotal_cents: int) -> int:
    return 0 if subtotal_cents >= FREE_DELIVERY_FROM_CENTS else DELIVERY_CENTS
