title: A webhook's "OK" is texted to the customer
invariant: >-
  An incoming text is answered only with what the app means to say.
symptom: >-
  Everyone who texts the number gets a reply that just says OK, which nobody wrote.
cause: >-
  The handler answers with a bare status, whose plain-text body Twilio sends on as a message.
fix: >-
  Answer with an empty `<Response/>` as XML, or with 204 and no body.
cues:
  - [14, 'texts?|texted|texting|sms|repl(y|ies)', '(says?|saying|reads?|just|word|with|an?) (ok|okay)']
