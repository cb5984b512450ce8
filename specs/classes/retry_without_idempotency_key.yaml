title: A retry charges twice
invariant: >-
  When the provider did the work but its answer was lost, trying again leaves one object at the provider; two
  purchases still make two.
symptom: >-
  When the provider is slow, a customer is charged twice for one purchase.
cause: >-
  The call is sent again with no idempotency key, or with a new one each time.
fix: >-
  Make one idempotency key for each purchase, and send it with every attempt.
cues:
  - [7, '({charged}) (\w+ ){0,3}({twice})|(double|triple|duplicate[ds]?|two|2|multiple|extra|second)[ -](\w+ ){0,1}(charg\w+|bill\w*|refunds?|debit\w*|payment ?intents?|payouts?|transfers?)']
  - [5, '{twice}', '{slow}']
  - [3, '{twice}', '(we|our \w+|app|code|client|server) (\w+ )?retr\w+|retry (loop|logic|wrapper)|on retry|try again|tried again']
  - [8, 'idempotency.?keys?']
  - [5, '(two|2|duplicate|multiple|identical) (\w+ ){1,2}(in|at|on) (the |our )?(stripe|paddle|github)|(stripe|paddle) (\w+ )?shows (two|2|duplicate)']
  - [-5, '(charg\w+|billed|paid|pay|pays) (them |me |us |it )?(only |just )?once|(only|just) (been )?(charg\w+|paid|billed) once']
  - [-3, '{redelivery}']
