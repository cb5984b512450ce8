import os

import stripe

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
BLOCKS = {"five": {"hours": 5, "cents": 4500}, "twenty": {"hours": 20, "cents": 15000}}


def start_checkout(member, block, base_url):
    product = {"name": f"{BLOCKS[block]['hours']} darkroom hours"}
    return stripe.checkout.Session.create(
        mode="payment",
        customer_email=member["email"],
        line_items=[
            {
                "quantity": 1,
                "price_data": {"currency": "usd", "unit_amount": BLOCKS[block]["cents"], "product_data": product},
            }
        ],
        metadata={"member_id": member["id"], "block": block},
        success_url=base_url + "thanks?session_id={CHECKOUT_SESSION_ID}",
        cancel_url=base_url + "me",
    )


def credit(conn, checkout):
    meta = checkout.get("metadata") or {}
    if checkout["payment_status"] == "unpaid" or meta.get("block") not in BLOCKS:
        return
    hours = BLOCKS[meta["block"]]["hours"]
    conn.execute("INSERT INTO purchases VALUES (?, ?, ?)", (meta["member_id"], checkout["id"], hours))
    conn.execute("UPDATE members SET hours = hours + ? WHERE id = ?", (hours, meta["member_id"]))
