title: A partial refund is taken for a whole one
invariant: >-
  A refund of a part leaves the customer other than a refund of the whole does.
symptom: >-
  After a small goodwill refund the order shows as refunded, and the customer loses what they bought.
cause: >-
  The handler reacts to the refund's event without comparing the amounts.
fix: >-
  Undo the purchase only when the whole has been refunded.
cues:
  - [13, 'partial\w* ~ refund\w*|refund\w* ~ (part|partial\w*|portion|half|shipping|postage|one item|a few)|(small|goodwill) refund', 'whole|entire\w*|full\w*|all|everything|los[et]s?|revok\w+|cancel\w*|complete\w*', '!{twice}']
