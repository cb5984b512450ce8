title: One person becomes two customers
invariant: >-
  A person is one customer at the provider, however often they check out.
symptom: >-
  People appear twice in the provider's dashboard, and their billing portal is empty.
cause: >-
  Checkout is given an email address and not the stored customer, or a customer is made on every visit.
fix: >-
  Make the customer once, store its id, and pass that id to every checkout.
cues:
  - [13, '(duplicate\w*|two|2|second|multiple|several|another|a new) ({provider} )?customers?\b|customers? ~ duplicat\w+|(appear|show|list)\w* (up )?(twice|several times) (in|on|at) (the |our )?({provider})', '{provider}|portal', '!{double_charge}|{webhook}|same (moment|time)']
