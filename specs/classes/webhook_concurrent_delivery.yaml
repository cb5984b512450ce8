title: Simultaneous copies of a webhook both do the work
invariant: >-
  When copies of one event arrive at the same moment, the app does the work of one.
symptom: >-
  Now and then something is granted twice, and resending the event by hand does not reproduce it.
cause: >-
  The handler checks whether it has seen the event, waits on something, and only then records it. Two copies
  both pass the check.
fix: >-
  Claim the event with one atomic write (a unique insert, or an update with a condition) before the work, in its
  transaction.
cues:
  - [3.5, '{twice}', '{goods}']
  - [3, 'more (\w+ ){1,3}than|too many|extra|higher than|inflated|additional', '{goods}']
  - [7, 'concurren\w+|simultaneous\w*|same (time|moment|instant|second|millisecond)|race|racing|parallel|at once|overlap\w*|(milli)?seconds? apart|ms apart|back.to.back|close together|together|within (a few )?(milli)?seconds?', '{twice}|{webhook}|both|race']
  - [4, '{twice}', '(not|n''t|cannot|never|unable to|impossible to|hard to) (\w+ )?reproduc\w+|(resend\w*|replay\w*|by hand|manually)\b.*\b(fine|harmless|nothing|ignored|skipped|n''t|not)']
  - [1, '{twice}', 'now and then|rare\w*|occasional\w*|once in a while|every so often|intermittent\w*|random\w*']
  - [3, '{twice}', 'under (\w+ )?load|busy|peak|rush|traffic|(two|multiple|several) (workers|instances|servers|threads)']
  - [4, '{twice}', '(although|though|despite|already|even with)\b.*\b(de-?dup\w*|check\w*|idempoten\w+|processed|event id)']
  - [-3, '({charged}) (\w+ ){0,3}({twice})|(double|triple|duplicate[ds]?|two|2|multiple|extra|second)[ -](\w+ ){0,1}(charg\w+|bill\w*|refunds?|debit\w*|payment ?intents?|payouts?|transfers?)']
