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
  - [4, '{redelivery}']
  - [2, '{twice}', '{redelivery}']
  - [2, '{twice}', '{once}']
  - [3.5, '{twice}', '{once}', '!{goods}']
  - [3, 'idempoten\w+|de ?dup\w*|exactly once', '{webhook}']
  - [3.5, '{surplus}', '{goods}']
  - [1, '{surplus}', 'credits?|points?|coins?|tokens?|balance|tickets?']
  - [5, 'again|another|more|(each|every) time|twice', '{redelivery}|refresh\w*|reload\w*|revisit\w*|back button|{success_page}']
  - [4.5, '(credit|add|grant|sen[dt]|ship|issu|appl|count|print|post|show|deliver|award|e ?mail|fulfil|top)\w* ~ again', 'purchases?|payments?|orders?|paid|bought|{webhook}']
  - [8, 'only (the |our )?(very )?first(?! (few|handful|dozen|page|couple|{number}))|first ~ (works?|is|gets?|goes|went) .*(later|next|subsequent) \w+|after the first (one|payment|purchase|order)|(treated|skipped|ignored|marked|dropped|flagged) as (a )?(duplicates?|repeats?|already)|already processed', '!{outage}']
  - [4, '(second|next|repeat|later) (\w+ )?(purchase|order|payment|top ?up)s?', '{never}']
  - [5, '(stock|inventory) ~ (drops?|goes down|decrement\w*|lower|negative|falls?)']
  - [-4, '{double_charge}', '!{paid_once}']
  - [-5, '(not|never) ~ (reproduc\w+|make it happen)']
topics:
  redelivery: 'retr(y|ies|ied)|re-?(deliver|sen[dt]|play)|(deliver|sen[dt])\w* (\S+ ){0,4}(again|twice)'
