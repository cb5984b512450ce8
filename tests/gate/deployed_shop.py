"""A shop on loopback that takes Stripe's webhooks and mails a receipt, with the faults that it is told to have."""

import json
import threading
from dataclasses import dataclass, field

import stripe

from tests.service.harness import call


@dataclass
class Shop:
    payments: dict
    mail: dict
    faults: set = field(default_factory=set)
    challenge: str = ""
    orders: list = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, request):
        path, _, query = request.path.partition("?")
        if path == "/.well-known/twinproof-challenge":
            if self.challenge == "by calling":
                call(self.payments, "GET", f"/v1/customers?{query}")
            return 200, {}, (self.challenge or query).encode()
        if path == "/webhook":
            return self.webhook(request), {}, b"{}"
        order = self.checkout(json.loads(request.body)) if path == "/orders" else self.orders[int(path[8:])]
        return 200, {}, json.dumps(order).encode()

    def checkout(self, body):
        order = {"id": len(self.orders), "email": body["email"], "status": "open"}
        self.orders.append(order)
        price = {"currency": "usd", "unit_amount": 900, "product_data": {"name": "Print"}}
        client = stripe.StripeClient(self.payments["api_key"], base_addresses={"api": self.payments["base_url"]})
        client.v1.checkout.sessions.create(
            {
                "mode": "payment",
                "line_items": [{"price_data": price, "quantity": 1}],
                "client_reference_id": str(order["id"]),
                "success_url": "https://shop.example/thanks",
            }
        )
        return order

    def webhook(self, request):
        try:
            if "unverified" not in self.faults:
                signature = request.headers.get("stripe-signature", "")
                stripe.Webhook.construct_event(request.body, signature, self.payments["webhook_secret"])
        except stripe.SignatureVerificationError:
            return 400
        session = json.loads(request.body)["data"]["object"]
        if session["object"] != "checkout.session" or session["payment_status"] != "paid":
            return 200
        with self.lock:
            order = self.orders[int(session["client_reference_id"])]
            if order["status"] == "paid" and "duplicate" not in self.faults:
                return 200
            mailed = any(each["status"] == "paid" and each["email"] == order["email"] for each in self.orders)
            if not (mailed and "once per customer" in self.faults):
                receipt = {"from": "shop@example.com", "to": order["email"], "subject": "Receipt", "text": "Thanks"}
                if not call(self.mail, "POST", "/emails", json=receipt).is_success:
                    return 500
            order["status"] = "paid"
        return 200
