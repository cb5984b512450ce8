import logging

import stripe
from fastapi import FastAPI, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from . import catalog, payments
from .schemas import Basket, OrderOut, PlacedOrder
from .tables import Base, Order, OrderLine, SessionLocal, engine

log = logging.getLogger(__name__)

Base.metadata.create_all(engine)
app = FastAPI(title="Second Flush")


def price_up(basket: Basket) -> Order:
    lines = []
    for item in basket.items:
        tea = catalog.TEAS[item.tea]
        lines.append(OrderLine(name=tea.name, unit_cents=tea.cents, quantity=item.quantity))
    subtotal = sum(line.unit_cents * line.quantity for line in lines)
    delivery = catalog.delivery_for(subtotal)
    gift_wrap = catalog.GIFT_WRAP_CENTS if basket.gift_wrap else 0
    return Order(
        email=basket.email,
        address=basket.address,
        lines=lines,
        delivery_cents=delivery,
        gift_wrap_cents=gift_wrap,
        total_cents=subtotal + delivery + gift_wrap,
    )


@app.get("/teas")
def list_teas():
    return [{"tea": key, "name": tea.name, "cents": tea.cents} for key, tea in catalog.TEAS.items()]


@app.post("/orders", status_code=201)
def place_order(basket: Basket) -> PlacedOrder:
    order = price_up(basket)
    with SessionLocal.begin() as db:
        db.add(order)
    try:
        url = payments.payment_page(order)
    except stripe.StripeError:
        log.exception("no payment page for order %s", order.id)
        raise HTTPException(502, "We can't take payments just now") from None
    return PlacedOrder(order=OrderOut.model_validate(order), pay_url=url)


@app.get("/orders/{order_id}")
def read_order(order_id: str) -> OrderOut:
    with SessionLocal() as db:
        order = db.get(Order, order_id)
        if order is None:
            raise HTTPException(404, "Order not found")
        return OrderOut.model_validate(order)


@app.post("/webhooks/stripe", status_code=204)
async def stripe_events(request: Request):
    payload = await request.body()
    try:
        await run_in_threadpool(payments.process_webhook, payload, request.headers.get("stripe-signature", ""))
    except stripe.SignatureVerificationError:
        raise HTTPException(400, "Signature mismatch") from None
