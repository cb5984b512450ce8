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
  - [7, '{quota}', 'more (\w+ ){1,3}than|too many|extra|higher than|inflated|additional|fewer|less than|drift\w*|grow\w*|grew|creep\w*|climb\w*|accumulat\w+|add(s|ed|ing)? (up|on|to)|stack\w*|pil\w+ up|(goes|going|went|go) up|increas\w+|wrong|(n''t|not|never|no longer) (match|go down|drop|change|shrink|decrease|update)\w*|out of sync|instead of|balloon\w*|off']
  - [4, '{quota}|credits?', 'downgrad\w+|upgrad\w+|reduc\w+|lower\w*|renew\w*|chang\w+|from \d+ to \d+']
  - [3.5, 'seats?|licen[sc]es?|quantit\w+']
  - [3, '(pays?|paying|paid|bought|billed) (for )?(\d+|three|five|ten)\b.*\b(has|have|shows?|gets?|got|sees?|but)']
  - [4, 'entitlements?|drift\w*']
  - [4, 'downgrad\w+', 'still|keeps?|more|higher']
  - [4, 'renew\w*|upgrad\w+|downgrad\w+|every month|each month', 'gains?|more|extra|grow\w*|(goes|go) up', '(not|n''t) pay\w*|than (\w+ ){1,2}(pay|paid|bought)']
  - [-4, 'rate.?limit\w*|429']
  - [-3, '{redelivery}']
