workflows:
  - id: send_sms
    name: Send a text
    description: Send a text, read it as its recipient, and see it delivered.
    steps:
      - &send
        name: send
        call: POST /2010-04-01/Accounts/${account_id}/Messages.json
        body: {To: "${mobile}", From: "${phone}", Body: Your table is ready.}
        expect: {status: 201, body: {status: queued}}
        save: {sid: sid}
      - name: read_phone
        sent: ${mobile}
        expect: {body: {text: Your table is ready.}}
      - name: wait_for_delivery
        advance: 2
      - name: fetch_message
        call: GET /2010-04-01/Accounts/${account_id}/Messages/${sid}.json
        expect: {body: {status: delivered}}
      - name: verify_events
        events: [message.sent, message.delivered]

  - id: undelivered_sms
    name: Handle an undelivered text
    description: The carrier doesn't know the number.
    steps:
      - *send
      - name: carrier_refuses
        story: messages.report
        with: {message_id: "${sid}", outcome: bounced}
      - name: fetch_message
        call: GET /2010-04-01/Accounts/${account_id}/Messages/${sid}.json
        expect: {body: {status: undelivered, error_code: 30005}}
      - name: verify_events
        events: [message.sent, message.undelivered]

  - id: opt_out
    name: Respect STOP
    description: After STOP a send is refused, until the person writes START.
    steps:
      - name: person_writes_stop
        story: messages.receive
        with: {text: STOP}
      - <<: *send
        name: send_refused
        expect: {status: 400, body: {code: 21610}}
        save: {}
      - name: person_writes_start
        story: messages.receive
        with: {text: START}
      - *send

  - id: verify_phone
    name: Verify a phone number
    description: Send a code with Verify, then check a wrong one and the right one.
    steps:
      - name: send_code
        call: POST /v2/Services/${service_id}/Verifications
        body: {To: "${mobile}", Channel: sms}
        expect: {body: {status: pending}}
      - name: read_code
        sent: ${mobile}
        save: {code: code}
      - name: check_wrong_code
        call: POST /v2/Services/${service_id}/VerificationCheck
        body: {To: "${mobile}", Code: "0000"}
        expect: {body: {status: pending, valid: false}}
      - name: check_code
        call: POST /v2/Services/${service_id}/VerificationCheck
        body: {To: "${mobile}", Code: "${code}"}
        expect: {body: {status: approved, valid: true}}
