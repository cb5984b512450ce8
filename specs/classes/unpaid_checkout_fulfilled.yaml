title: An unpaid checkout is fulfilled
invariant: >-
  A checkout is fulfilled only once its money has arrived, at once or later, and then once.
symptom: >-
  Buyers who pay by bank debit get the goods before the debit clears, or anyone who opens the success page gets
  them.
cause: >-
  The code takes `checkout.session.completed`, or a visit to the success URL, for payment.
fix: >-
  Check `payment_status` at the provider, and fulfil on `checkout.session.async_payment_succeeded` too.
cues:
  - [9, '{delayed_payment}']
  - [8, '{success_page}', 'without|never|free|nothing|unpaid|skip\w*|direct\w*|straight|just|simply|any(one|body)|not pa\w+|typ\w+|guess\w*|past\w+|shar\w+|by hand|going to|copy\w*|visit\w*|open\w*|land\w*|edit\w*|bookmark\w*|unlock\w*', '!again|another|twice|(each|every) time|refresh\w*|reload\w*']
  - [6, 'unpaid|before ~ (money|payment|funds|paid|paying|pay)|(payment|money|funds|transfer) ~ (pending|processing|clear\w*|settl\w+)|money ~ arriv\w+', '!{outage}']
  - [7, 'abandon\w*|back(ed|s|ing)? out|clos\w+ (it|the (\w+ )?(checkout|tab|payment|window|page))|(never|without|not) (finish|complet)\w*|skip\w* (the )?(pay\w*|checkout)|walk\w* away|(leave|left|leaving) the', 'checkout|pay\w*', '!3 ?d ?s\w*|bank']
  - [3, '{free}']
  - [6, 'checkouts?', 'days to (settle|clear)|still open|expired|success']
  - [-4, 'twice|double[ds]?|duplicat\w+']
topics:
  delayed: 'bank|debit|\bach\b|sepa|bacs|boleto|oxxo|delayed|async|clears?\b|settle'
  return: 'success|thank|return|redirect|\burl\b|\blink\b|abandon'
