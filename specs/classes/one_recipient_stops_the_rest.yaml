title: One bad address stops a whole mailing
invariant: >-
  What a customer is sent does not depend on whether another customer's address or number is valid.
symptom: >-
  Since someone joined with a mistyped address, nobody gets the newsletter, or nobody after them on the list.
cause: >-
  The provider's refusal of one recipient ends the loop, or takes the whole batch with it.
fix: >-
  Handle each recipient's refusal apart and go on. Check addresses before a batch, or send a refused batch one by one.
cues:
  - [13, '(one|single) ~ (bad|invalid|malformed|mistyped|wrong|typo\w*)|typo\w*|mistyped|misspel\w+', 'address\w*|numbers?|recipients?|e ?mails?', 'nobody|no one|none|everyone|everybody|whole|entire|rest|remaining|others']
