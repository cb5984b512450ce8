title: An outage is reported as the customer's mistake
invariant: >-
  A provider's outage is answered as something to try again, and a customer's mistake as something to correct.
symptom: >-
  While the provider is down, people are told that their card was declined.
cause: >-
  One handler catches every error of the provider's, and gives the same answer to all.
fix: >-
  Tell the provider's refusals of the input from its own failures, and answer each as what it is.
cues:
  - [12, '{outage}|{slow}', '(told|tells?|says?|shows?|blam\w+|report\w+) ~ (declined|invalid|not accepted|wrong|incorrect)', 'card|number|address|customer']
