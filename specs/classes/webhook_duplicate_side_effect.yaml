title: A repeated webhook repeats the work
invariant: >-
  When the same event is delivered again, the app does nothing more; every new event still has its effect.
symptom: >-
  Customers get two receipts, or are credited twice, for one payment. Or only the first payment after a restart
  is handled.
cause: >-
  Providers deliver at least once. The handler has no memory of the event, or keys it on something that changes
  between deliveries, or on a header that never comes.
fix: >-
  Record the event's id (or the payment's) under a unique constraint, in the same transaction as the work, and
  answer 200 to a repeat.
cues:
  - [5, '{twice}', '{goods}']
  - [3, '{redelivery}']
  - [2, '{twice}', '{redelivery}']
  - [2, '{twice}', '(charg\w+|billed|paid|pay|pays) (them |me |us |it )?(only |just )?once|(only|just) (been )?(charg\w+|paid|billed) once|(single|one) (\w+ )?(purchase|payment|charge|order|checkout|sale)']
  - [3, 'idempoten\w+|de-?dup\w*|exactly.once', '{webhook}']
  - [3.5, 'more (\w+ ){1,3}than|too many|extra|higher than|inflated|additional', '{goods}']
  - [1, 'more (\w+ ){1,3}than|too many|extra|higher than|inflated|additional', 'credits?|points?|coins?|tokens?|balance|tickets?']
  - [3, 'again|another|each time|every time', '{redelivery}|refresh\w*|reload\w*']
  - [2, '{twice}', 'refresh\w*|reload\w*']
  - [7, 'only (the |our )?(very )?first|first (\w+ ){1,3}(works?|is|gets?|goes|went)\b.*\b(rest|later|others?|after|next|then|subsequent)|after the first|(treated|skipped|ignored|marked|dropped|flagged) as (a )?(duplicates?|repeats?|already)|already.processed']
  - [4, '(second|next|repeat|later) (\w+ )?(purchase|order|payment|top.?up)', '{never}']
  - [4, '(stock|inventory|count) (\w+ ){0,3}(drops?|goes down|decrement\w*|lower|negative)']
  - [-3.5, '({charged}) (\w+ ){0,3}({twice})|(double|triple|duplicate[ds]?|two|2|multiple|extra|second)[ -](\w+ ){0,1}(charg\w+|bill\w*|refunds?|debit\w*|payment ?intents?|payouts?|transfers?)']
  - [-3, '(not|n''t|cannot|never) (\w+ )?reproduce']
