title: Access goes on after the paying has stopped
invariant: >-
  A customer whose subscription is paused or over no longer has what it gave.
symptom: >-
  Members who paused, and are no longer billed, can still get in.
cause: >-
  The handler stores the new status, but only one particular status takes the access away.
fix: >-
  Derive access from the subscription's status, with a list of the statuses that grant it.
cues:
  - [10, 'paus\w+|froze|frozen|on hold|suspend\w+', 'still|keeps?|kept|continu\w+|carr(y|ies) on|retain\w*|remain\w*', '!resum\w+|unpaus\w+|still (being )?(charged|billed)']
  - [5, '{ended}', '(shows?|says|marked|status) ~ (cancel\w*|ended|expired)', 'but|yet', 'still']
topics:
  pause: 'paus|froze|on hold'
  cancellation: 'cancel|churn|(subscription|plan) (has )?(end|expir)'
  failed renewal: 'renewal|past.due|unpaid|payment fail|card (\w+ )?(fail|declin|expir)'
  refund: 'refund'
  dispute: 'disput|charge.?back'
  retired price: '(old|retired|legacy|archived|previous|grandfather\w*|unknown) (\w+ )?price|prices? (up|rise|increase)'
