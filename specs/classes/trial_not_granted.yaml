title: A trial gives nothing
invariant: >-
  A customer in a trial has what the subscription gives.
symptom: >-
  People who start a free trial stay on the free plan.
cause: >-
  Only the status `active` grants access, or only a payment does.
fix: >-
  Count `trialing` among the statuses that grant access.
cues:
  - [11, '(start\w*|on|in|during|begin\w*|sign\w* up for) (a|the|their|our) (\w+ ){0,2}trial|trial (users|customers|members|accounts|sign ?ups)|trialing', '{locked_out}|{never}', '!skip\w*|trial (\w+ )?(end|expir|ran out|is over)\w*|without (a|the) trial']
