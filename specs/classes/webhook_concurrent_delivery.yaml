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
  - [3, '{surplus}', '{goods}']
  - [9, 'concurren\w+|simultaneous\w*|same (time|timestamp|moment|instant|second|millisecond)|race|racing|parallel|at once|overlapping|((milli|micro)?seconds?|ms|moments?|instant) (apart|of each other)|split second|back to back|together|side by side|within ~ (milli)?seconds?|identical timestamps?', '{twice}|{webhook}|both|race', '{goods}|{webhook}|race|work', '!{slow}']
  - [8, '{twice}|{surplus}', '(not|never|unable to|impossible to|hard to) ~ (reproduc\w+|recreate|make it happen|trigger it)|(resend\w*|replay\w*|retrying|by hand|manually|one at a time) .*(fine|harmless|nothing|ignored|skipped|not|never|works)|(fine|harmless|ignored|works) ~ (resend\w*|replay\w*)']
  - [1, '{twice}', 'now and then|rare\w*|occasional\w*|once in a|every so often|intermittent\w*|random\w*|the odd']
  - [6, '{twice}', '{peak}|(two|three|four|\d+|multiple|several|more|second|extra) (\w+ )?(workers?|instances?|servers?|threads|replicas?|processes|pods|dynos|containers?)|scal\w+ (out|up|to)|load balancer']
  - [6, '{twice}', '(although|though|despite|already|even with|there is a|we have a|we do|past our) ~ (de ?dup\w*|check\w*|guard|idempoten\w+|processed|event ids?|skip\w*|store|record)']
  - [-4, '{double_charge}']
