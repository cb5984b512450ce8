workflows:
  - id: accept_payment
    name: Accept a payment
    description: Charge a customer's card with a payment intent.
    steps:
      - &customer
        name: create_customer
        call: POST /v1/customers
        body: {email: "${email}", name: Sam Rivera}
        save: {customer: id}
      - name: create_payment_intent
        call: POST /v1/payment_intents
        body: {amount: 2000, currency: usd, customer: "${customer}", metadata: {order: "${run}"}}
        expect: {body: {status: requires_payment_method}}
        save: {intent: id}
      - name: confirm
        description: Confirm the intent with a test card.
        call: POST /v1/payment_intents/${intent}/confirm
        body: {payment_method: pm_card_visa, return_url: "https://example.com/thanks"}
        expect: {body: {status: succeeded}}
        save: {charge: latest_charge}
      - name: retrieve_payment_intent
        call: GET /v1/payment_intents/${intent}
        expect: {body: {status: succeeded, amount_received: 2000}}
      - name: retrieve_charge
        call: GET /v1/charges/${charge}
        expect: {body: {paid: true, amount_captured: 2000, metadata.order: "${run}"}}
      - name: verify_events
        events: [payment_intent.created, charge.succeeded, payment_intent.succeeded]

  - id: refund_payment
    name: Refund a payment
    description: Refund a payment in two parts, and see a third refused.
    steps:
      - name: pay
        call: POST /v1/payment_intents
        body: {amount: 5000, currency: usd, payment_method: pm_card_visa, confirm: true, allowed_payment_method_types: [card]}
        expect: {body: {status: succeeded}}
        save: {intent: id, charge: latest_charge}
      - name: refund_part
        call: POST /v1/refunds
        body: {payment_intent: "${intent}", amount: 1500}
        expect: {body: {status: succeeded, amount: 1500}}
      - name: refund_rest
        call: POST /v1/refunds
        body: {payment_intent: "${intent}"}
        expect: {body: {amount: 3500}}
      - name: refund_again
        call: POST /v1/refunds
        body: {payment_intent: "${intent}"}
        expect: {status: 400, body: {error.code: charge_already_refunded}}
      - name: retrieve_charge
        call: GET /v1/charges/${charge}
        expect: {body: {refunded: true, amount_refunded: 5000}}
      - name: verify_events
        events: [charge.succeeded, charge.refunded, charge.refunded]

  - id: checkout
    name: Take a payment with Checkout
    description: Send a buyer to a checkout session and read the result.
    steps:
      - name: create_session
        call: POST /v1/checkout/sessions
        body:
          mode: payment
          success_url: https://example.com/thanks?session={CHECKOUT_SESSION_ID}
          client_reference_id: ${run}
          line_items: [{quantity: 2, price_data: {currency: usd, unit_amount: 1250, product_data: {name: Mug}}}]
        expect: {body: {status: open, payment_status: unpaid, amount_total: 2500}}
        save: {session: id}
      - name: buyer_pays
        story: payments.pay
        with: {purchase: "${session}"}
      - name: retrieve_session
        call: GET /v1/checkout/sessions/${session}
        query: {expand: [payment_intent, line_items]}
        expect: {body: {payment_status: paid, payment_intent.status: succeeded, line_items.data.0.quantity: 2}}
      - name: verify_events
        events: [payment_intent.succeeded, checkout.session.completed]

  - id: subscription_lifecycle
    name: Run a subscription
    description: Subscribe, renew after a month on the virtual clock, and cancel.
    steps:
      - *customer
      - &price
        name: create_price
        call: POST /v1/prices
        body: {currency: usd, unit_amount: 1500, recurring: {interval: month}, product_data: {name: Pro}}
        save: {price: id}
      - &card
        name: attach_card
        call: POST /v1/payment_methods/pm_card_visa/attach
        body: {customer: "${customer}"}
        save: {card: id}
      - &subscribe
        name: subscribe
        call: POST /v1/subscriptions
        body: {customer: "${customer}", default_payment_method: "${card}", items: [{price: "${price}"}]}
        expect: {body: {status: active}}
        save: {subscription: id}
      - &month
        name: wait_a_month
        description: 32 days, which covers the hour that a renewal's invoice stays a draft.
        advance: 2764800
      - name: list_invoices
        call: GET /v1/invoices
        query: {subscription: "${subscription}"}
        expect: {body: {data.length: 2, data.0.billing_reason: subscription_cycle, data.0.status: paid}}
      - name: cancel
        call: DELETE /v1/subscriptions/${subscription}
        expect: {body: {status: canceled}}
      - name: verify_events
        events: [customer.subscription.created, invoice.paid, invoice.paid, customer.subscription.deleted]

  - id: failed_renewal
    name: Lose a subscription to a failing card
    description: A renewal fails, is retried three times, and the subscription is canceled.
    steps:
      - *customer
      - *price
      - *card
      - *subscribe
      - name: attach_failing_card
        call: POST /v1/payment_methods/pm_card_chargeCustomerFail/attach
        body: {customer: "${customer}"}
        save: {card: id}
      - name: use_failing_card
        call: POST /v1/subscriptions/${subscription}
        body: {default_payment_method: "${card}"}
      - *month
      - name: see_past_due
        call: GET /v1/subscriptions/${subscription}
        expect: {body: {status: past_due}}
      - name: wait_for_retries
        advance: 1382400
      - name: see_canceled
        call: GET /v1/subscriptions/${subscription}
        query: {expand: [latest_invoice]}
        expect: {body: {status: canceled, cancellation_details.reason: payment_failed, latest_invoice.attempt_count: 4}}
      - name: verify_events
        events: [invoice.payment_failed, invoice.payment_failed, customer.subscription.deleted]

  - id: save_card
    name: Save a card and charge it later
    description: Save a card with a setup intent, then charge it off session, twice with one idempotency key.
    steps:
      - *customer
      - name: set_up_card
        call: POST /v1/setup_intents
        body: {customer: "${customer}", payment_method: pm_card_mastercard, confirm: true, allowed_payment_method_types: [card]}
        expect: {body: {status: succeeded}}
        save: {card: payment_method}
      - &charge
        name: charge
        call: POST /v1/payment_intents
        headers: {Idempotency-Key: "order-${run}"}
        body:
          {amount: 900, currency: usd, customer: "${customer}", payment_method: "${card}", off_session: true, confirm: true}
        expect: {body: {status: succeeded}}
      - <<: *charge
        name: charge_again
      - name: list_charges
        call: GET /v1/charges
        query: {customer: "${customer}"}
        expect: {body: {data.length: 1}}
