title: An old subscription's end closes the new one
invariant: >-
  The end of one subscription takes nothing from another that is paid for.
symptom: >-
  Someone moves to a new subscription, the old one runs out, and they drop to the free plan.
cause: >-
  The end is applied to the customer, without checking which subscription it is about.
fix: >-
  Apply an event only to the subscription that it names, and derive access from all that are live.
cues:
  - [12, '(old|previous|first|earlier|former|original) (\w+ )?(subscription|plan|sub)', 'end\w*|expir\w+|cancel\w*|delet\w+|r[ua]ns? out|laps\w+', 'new|second|current|upgrad\w+|switch\w+|paying', '{locked_out}|free|revok\w+|remov\w+|wipe\w*']
