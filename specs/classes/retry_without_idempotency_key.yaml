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
  - [9, '{double_charge}']
  - [7, '{twice}', '{slow}', '!{redelivery}']
  - [6, '{twice}', '(we|our \w+|app|code|client|server|job) (\w+ )?(retr(y|ies|ied)|tr(y|ies|ied) again)|(our|automatic) (\w+ )?retr(y|ies)|retry (loop|logic|wrapper)|on retry|our (call|request)s?']
  - [9, 'idempotency keys?']
  - [7, '(two|2|three|duplicated?|multiple|several|identical|both|(creat|made|sent|appear|show)\w* ~ (twice|times)) ~ (in|at|on) (the |our )?({provider})|({provider}) (\w+ )?(shows|lists|has|ends up with) ~ (two|2|three|duplicated?|twice|multiple)|(card|bank) statement', '{twice}']
  - [-9, '{paid_once}', '!{slow}']
  - [-4, '{redelivery}|web ?hooks?']
