workflows:
  - id: create_transaction
    name: Create a transaction
    description: Put a price in the catalogue, create a transaction for it and have it paid.
    steps:
      - &product
        name: create_product
        call: POST /products
        body: {name: Team plan, tax_category: saas}
        save: {product: data.id}
      - &price
        name: create_price
        call: POST /prices
        body:
          product_id: ${product}
          description: Monthly, per seat
          unit_price: {amount: "1200", currency_code: USD}
          billing_cycle: {interval: month, frequency: 1}
        save: {price: data.id}
      - &transaction
        name: create_transaction
        call: POST /transactions
        body: {items: [{price_id: "${price}", quantity: 3}], custom_data: {team: "${run}"}}
        expect: {status: 201, body: {data.status: draft, data.details.totals.total: "3600"}}
        save: {transaction: data.id}
      - &pay
        name: buyer_pays
        story: payments.pay
        with: {purchase: "${transaction}"}
      - &completed
        name: get_transaction
        call: GET /transactions/${transaction}
        expect: {body: {data.status: completed}}
        save: {subscription: data.subscription_id}
      - name: verify_events
        events: [transaction.created, transaction.paid, subscription.created, transaction.completed]

  - id: subscriptions_canceled
    name: Cancel a subscription
    description: Cancel at the end of the period, and see it happen a month later.
    steps:
      - *product
      - *price
      - *transaction
      - *pay
      - *completed
      - name: cancel
        call: POST /subscriptions/${subscription}/cancel
        body: {effective_from: next_billing_period}
        expect: {body: {data.status: active, data.scheduled_change.action: cancel}}
      - name: wait_a_month
        advance: 2764800
      - name: get_subscription
        call: GET /subscriptions/${subscription}
        expect: {body: {data.status: canceled, data.next_billed_at: null}}
      - name: verify_events
        events: [subscription.updated, subscription.canceled]

  - id: change_seats
    name: Change a subscription's seats
    description: Go from three seats to five, billed at once.
    steps:
      - *product
      - *price
      - *transaction
      - *pay
      - *completed
      - name: add_seats
        call: PATCH /subscriptions/${subscription}
        body: {items: [{price_id: "${price}", quantity: 5}], proration_billing_mode: prorated_immediately}
        expect: {body: {data.items.0.quantity: 5, data.custom_data.team: "${run}"}}
      - name: list_transactions
        call: GET /transactions
        query: {subscription_id: "${subscription}"}
        expect: {body: {data.0.origin: subscription_update, data.0.status: completed}}
      - name: verify_events
        events: [subscription.created, subscription.updated, transaction.completed]

  - id: refund_transaction
    name: Refund a transaction
    description: Ask for a refund, and see Paddle approve it.
    steps:
      - *product
      - *price
      - *transaction
      - *pay
      - name: refund
        call: POST /adjustments
        body: {action: refund, type: full, reason: Bought by mistake, transaction_id: "${transaction}"}
        expect: {body: {data.status: pending_approval, data.totals.total: "3600"}}
      - name: wait_for_approval
        advance: 660
      - name: list_adjustments
        call: GET /adjustments
        query: {transaction_id: "${transaction}"}
        expect: {body: {data.0.status: approved}}
      - name: verify_events
        events: [adjustment.created, adjustment.updated]
