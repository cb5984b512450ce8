title: The free trial can be had again
invariant: >-
  A customer who has had a trial pays for their next subscription from its start.
symptom: >-
  Someone cancels before the trial ends, subscribes again, and never pays.
cause: >-
  Every checkout asks for a trial, or the check for an earlier one leaves out subscriptions that have ended.
fix: >-
  Ask for a trial only if none of the customer's subscriptions, ended ones included, has had one.
cues:
  - [14, 'trials?|free (\w+ )?(days|weeks?|month|period)', 'once (per|each|only)|only once|(another|second|new|fresh|endless|unlimited|repeated) (\w+ ){0,2}(trials?|weeks|days|month)|trial (all over )?again|never pa(y|id)']
