title: Bad news from the provider is ignored
invariant: >-
  A bounce, complaint, refund, cancellation or STOP changes what the app shows or does for that person.
symptom: >-
  Addresses that bounced are still mailed, or customers who cancelled or were refunded keep their access.
cause: >-
  The handler answers 200 to the event and has no branch for its type, or tests for a value that the provider
  never sends.
fix: >-
  Handle the event type, and change the state that the rest of the app reads.
cues:
  - [8, 'bounc\w+|spam|complain(ts?|ed)|stop\b.*\b(text|sms|messag|remind|repl)\w*|(text|repl|sen[dt]|wr[io]te|answer)\w* (with )?[\"'']?stop|opt(ed|s)?[ -]out|unsubscrib\w+|dead (e-?mail )?address\w*|suppress\w*|undeliverable']
  - [7, 'cancel\w*|refund\w*|charge.?backs?|disput\w+|churn\w*|deleted|lapsed|(subscription|plan) (has )?(end|expir)\w+|stopped paying|renewals? fail\w*|failed renewals?', 'still|keeps?|kept|remains?|stays?|continu\w+|retains?|never|not|n''t|nothing|forever']
  - [5, '{webhook}', 'ignor\w+|unhandled|(not|n''t|never) handl\w+|no effect|nothing happens|does nothing|dropped']
  - [-3, 'back on|again|reactivat\w+|{twice}']
  - [-4, 'tokens?|jwts?|bank debit|sepa|ach']
topics:
  bounced: 'bounc|dead|undeliverable|invalid address'
  complained: 'spam|complain'
  failed: 'undelivered|fail\w* to (send|deliver|arrive)'
  opt-out: '\bstop\b|opt(ed|s)?[ -]out'
  cancellation: 'cancel|churn|(subscription|plan) (has )?(end|expir)'
  failed renewal: 'renewal|past.due|payment fail|card (\w+ )?(fail|declin|expir)'
  refund: 'refund'
  dispute: 'disput|charge.?back'
  deletion: 'delet'
