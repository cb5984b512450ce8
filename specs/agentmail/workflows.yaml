workflows:
  - id: send_message
    name: Send an email
    description: Create an inbox, send from it, and see the mail delivered.
    steps:
      - &inbox
        name: create_inbox
        call: POST /v0/inboxes
        body: {username: "agent-${run}", client_id: "inbox-${run}"}
        save: {address: inbox_id}
      - &send
        name: send
        call: POST /v0/inboxes/${address}/messages/send
        body: {to: "${email}", subject: Your order, text: It has shipped.}
        save: {message: message_id}
      - name: read_inbox
        sent: ${email}
        expect: {body: {subject: Your order}}
      - &wait
        name: wait_for_delivery
        advance: 2
      - name: verify_events
        events: [message.sent, message.delivered]

  - id: receive_and_reply
    name: Receive an email and reply
    description: One inbox writes to another, which replies in the same thread.
    steps:
      - *inbox
      - name: write_to_it
        call: POST /v0/inboxes/${inbox}/messages/send
        body: {to: "${address}", subject: A question, text: "Has it shipped?"}
      - *wait
      - name: list_unread
        call: GET /v0/inboxes/${address}/messages
        query: {labels: unread}
        expect: {body: {count: 1}}
        save: {message: messages.0.message_id, thread: messages.0.thread_id}
      - name: reply
        call: POST /v0/inboxes/${address}/messages/${message}/reply
        body: {text: It has.}
      - name: get_thread
        call: GET /v0/inboxes/${address}/threads/${thread}
        expect: {body: {message_count: 2, messages.1.subject: "Re: A question"}}
      - name: verify_events
        events: [message.received, message.sent]

  - id: bounced_message
    name: Handle a bounce
    description: The recipient's server refuses the mail.
    steps:
      - *inbox
      - *send
      - name: server_refuses
        story: messages.report
        with: {message_id: "${message}", outcome: bounced}
      - name: verify_events
        events: [message.sent, message.bounced]

  - id: inbox_lifecycle
    name: Create an inbox once, and delete it
    description: A repeated client_id gives the same inbox.
    steps:
      - *inbox
      - name: create_again
        call: POST /v0/inboxes
        body: {client_id: "inbox-${run}"}
        expect: {body: {inbox_id: "${address}"}}
      - name: delete
        call: DELETE /v0/inboxes/${address}
      - name: get_deleted_inbox
        call: GET /v0/inboxes/${address}
        expect: {status: 404}
