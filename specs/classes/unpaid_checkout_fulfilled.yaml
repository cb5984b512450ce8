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
  - [8, 'bank (debit|transfer|payment)s?|direct debits?|ach|sepa|bacs|boleto|oxxo|konbini|sofort|(delayed|async\w*|slow) payments?|payment.status|debit|by bank|bank account']
  - [7, '(success|thank.?you|thanks|return|confirmation|redirect)[ _/-]?(page|url|link|screen|route|address)|/success|session.id', 'without|never|free|unpaid|skip\w*|direct\w*|just|any(one|body)|not pa\w+|n''t pa\w+|typ\w+|guess\w*']
  - [6, 'unpaid|before (the |their |any )?(\w+ )?(money|payment|funds)|(payment|money|funds) (\w+ ){0,2}(pending|processing|clear\w*|settl\w+|arriv\w+)|days later']
  - [6, 'abandon\w*|back(ed|s|ing)? out|clos\w+ the (checkout|tab|payment)|(never|without|n''t|not) (finish|complet)\w+', 'checkout|pay\w*']
  - [3.5, 'without (ever )?paying|never paid|for free']
  - [-3, '{twice}']
topics:
  delayed: 'bank|debit|\bach\b|sepa|bacs|boleto|oxxo|delayed|async|clears?\b|settle'
  return: 'success|thank|return|redirect|\burl\b|\blink\b|abandon'
