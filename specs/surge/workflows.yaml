workflows:
  - id: send_sms
    name: Send a text
    description: Send a text, read it as its recipient, and see it delivered.
    steps:
      - &send
        name: send
        call: POST /accounts/${account_id}/messages
        body: {to: "${mobile}", body: Your table is ready.}
        save: {message: id}
      - name: read_phone
        sent: ${mobile}
        expect: {body: {text: Your table is ready.}}
      - name: wait_for_delivery
        advance: 2
      - name: get_message
        call: GET /messages/${message}
        expect: {body: {status: delivered}}
      - name: verify_events
        events: [message.sent, message.delivered]

  - id: failed_sms
    name: Handle a failed text
    description: The carrier doesn't know the number.
    steps:
      - *send
      - name: carrier_refuses
        story: messages.report
        with: {message_id: "${message}", outcome: bounced}
      - name: get_message
        call: GET /messages/${message}
        expect: {body: {status: failed}}
      - name: verify_events
        events: [message.failed]

  - id: opt_out
    name: Respect STOP
    description: After STOP a send is refused, until the person writes START.
    steps:
      - name: person_writes_stop
        story: messages.receive
        with: {text: STOP}
      - <<: *send
        name: send_refused
        expect: {status: 422}
        save: {}
      - name: person_writes_start
        story: messages.receive
        with: {text: START}
      - *send
      - name: verify_events
        events: [contact.opted_out, contact.opted_in]

  - id: verify_phone
    name: Verify a phone number
    description: Send a code, then check a wrong one and the right one.
    steps:
      - name: send_code
        call: POST /accounts/${account_id}/verifications
        body: {phone_number: "${mobile}"}
        save: {verification: id}
      - name: read_code
        sent: ${mobile}
        save: {code: code}
      - name: check_wrong_code
        call: POST /verifications/${verification}/checks
        body: {code: "0000"}
        expect: {body: {result: incorrect}}
      - name: check_code
        call: POST /verifications/${verification}/checks
        body: {code: "${code}"}
        expect: {body: {result: ok, verification.status: verified}}
