import os

import stripe
from dotenv import load_dotenv
from flask import Flask
from teashop import checkout, orders

load_dotenv()
stripe.api_key = os.environ["STRIPE_API_KEY"]
orders.create_table()

app = Flask(__name__)
app.register_blueprint(checkout.pages)

if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", 5000)))
