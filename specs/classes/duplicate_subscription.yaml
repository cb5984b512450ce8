title: A customer ends up with two subscriptions
invariant: >-
  A customer who already subscribes is not billed for a second subscription to the same thing.
symptom: >-
  Someone who changes plan, or checks out again, is billed for both subscriptions.
cause: >-
  Checkout makes a new subscription without looking for the one that is running.
fix: >-
  Refuse a second checkout, or change or end the running subscription.
cues:
  - [13, '(two|both|2|multiple|several|duplicate|second|parallel) (\w+ )?(subscriptions?|plans|subs)|both the old and', 'bill\w+|charg\w+|pay\w*|activ\w+|end\w* up|running|ha(s|ve)|creat\w+', '!{slow}|seats?']
  - [13, '(two|2|both|several) (\w+ )?(invoices|bills|charges|payments|debits) (every|each|a|per) (month|week|year|quarter|period)']
