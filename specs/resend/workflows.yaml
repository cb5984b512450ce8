workflows:
  - id: send_email
    name: Send an email
    description: Send an email, read it as its recipient, and see it delivered.
    steps:
      - name: send
        call: POST /emails
        body: {from: Shop <shop@example.com>, to: ["${email}"], subject: Your receipt, html: <p>Thank you.</p>}
        save: {id: id}
      - name: read_inbox
        sent: ${email}
        expect: {body: {subject: Your receipt}}
      - &wait
        name: wait_for_delivery
        advance: 2
      - name: get_email
        call: GET /emails/${id}
        expect: {body: {last_event: delivered}}
      - name: verify_events
        events: [email.sent, email.delivered]

  - id: bounced_email
    name: Handle a bounce
    description: Send to Resend's test address that bounces.
    steps:
      - name: send
        call: POST /emails
        body: {from: shop@example.com, to: bounced@resend.dev, subject: Hello, text: Hello.}
        save: {id: id}
      - *wait
      - name: get_email
        call: GET /emails/${id}
        expect: {body: {last_event: bounced}}
      - name: verify_events
        events: [email.sent, email.bounced]

  - id: idempotent_send
    name: Retry a send safely
    description: One idempotency key sends one email, and refuses another body.
    steps:
      - &send
        name: send
        call: POST /emails
        headers: {Idempotency-Key: "welcome/${run}"}
        body: {from: shop@example.com, to: "${email}", subject: Welcome, text: Welcome.}
        save: {id: id}
      - <<: *send
        name: send_again
        expect: {body: {id: "${id}"}}
      - <<: *send
        name: send_another_body
        body: {from: shop@example.com, to: "${email}", subject: Changed, text: Welcome.}
        expect: {status: 409, body: {name: invalid_idempotent_request}}
        save: {}

  - id: schedule_email
    name: Schedule and cancel an email
    description: Schedule an email for later, then cancel it.
    steps:
      - name: schedule
        call: POST /emails
        body: {from: shop@example.com, to: "${email}", subject: Reminder, text: Soon., scheduled_at: in 1 hour}
        save: {id: id}
      - name: cancel
        call: POST /emails/${id}/cancel
      - name: wait_past_its_time
        advance: 3700
      - name: get_email
        call: GET /emails/${id}
        expect: {body: {last_event: canceled}}

  - id: manage_contacts
    name: Manage contacts
    description: Add a contact, unsubscribe them and remove them.
    steps:
      - name: create_contact
        call: POST /contacts
        body: {email: "${email}", first_name: Sam, last_name: Rivera}
        save: {id: id}
      - name: unsubscribe
        call: PATCH /contacts/${id}
        body: {unsubscribed: true}
      - name: get_contact
        call: GET /contacts/${email}
        expect: {body: {id: "${id}", unsubscribed: true}}
      - name: delete_contact
        call: DELETE /contacts/${id}
        expect: {body: {deleted: true}}
      - name: verify_events
        events: [contact.created, contact.updated, contact.deleted]
