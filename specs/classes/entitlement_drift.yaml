title: What a customer holds drifts from what they pay for
invariant: >-
  After any series of quantity changes, the customer holds what buying the final quantity gives.
symptom: >-
  Teams end up with more seats than they bought, and a downgrade makes it worse.
cause: >-
  The provider sends the quantity as it is now, and the handler adds it to what it had, or ignores the update.
fix: >-
  Set the entitlement from the event's quantity instead of adding to it.
cues:
  - [7, '{quota}', '{surplus}|fewer|less than|drift\w*|grow\w*|grew|creep\w*|climb\w*|accumulat\w+|add(s|ed|ing)? (up|on|to)|on top|stack\w*|pil\w+ up|(goes|going|went|go) up|increas\w+|ris(e|es|ing)|multipl\w+|plus the new|wrong|(not|never|no longer) (match|go(es)? down|drop|change|shrink|decrease|update|reduce)\w*|out of (sync|step)|instead of|balloon\w*|higher|sum|bigger|doubles']
  - [4, '{quota}', '{plan_change}']
  - [2, 'seats?|quantit\w+|entitlements?|allowances?']
  - [8, 'from {number} ~ to ({number})', 'has|have|had|shows?|gets?|got|leaves?|left|gave|gives?|ends?|ended|now|still']
  - [7, '(pays?|paying|billed|bills?|subscri\w+) for (only |just )?{number}', '(has|have|shows?|gets?|got|sees?|invite|use|add|allows?|lets?) ~ ({number})', '!for (one|a single)']
  - [7, 'renew\w*|upgrad\w+|downgrad\w+|(every|each) (month|billing \w+)|(plan|subscription) (change|update|edit)s?|(chang|edit|updat|adjust)\w+ ~ (plan|subscription)', 'gains?|more|extra|grow\w*|(goes|go) up|stack\w*|adds?|added|on top|pil\w+|accumulat\w+|creep\w*']
  - [4, 'more ~ than ~ (pay|pays|paying|billed|subscribed|plan)']
  - [4, 'downgrad\w+', 'still|keeps?|more|higher']
  - [-6, 'rate limit\w*|429|carts?|baskets?']
  - [-4, '{redelivery}|{once}']
topics:
  renewal: 'renew|(every|each) month|monthly'
  items: 'add-?on|second item'
