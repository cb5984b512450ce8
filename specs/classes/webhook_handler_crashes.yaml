title: The webhook handler crashes on a genuine event
invariant: >-
  Every event that the provider can really send is handled without a 5xx, with fields absent and records
  unknown.
symptom: >-
  The provider shows the webhook failing with a 500, for some customers or for all.
cause: >-
  The handler reads a field that is null, that its API version no longer has, or a record that doesn't exist.
fix: >-
  Read the fields of the endpoint's API version, allow for those that may be null, and acknowledge what isn't
  the app's.
cues:
  - [9, '{webhook}', '{crash}', '!{outage_of_another}']
  - [4, '{crash}', 'null|missing|no (name|email|address|phone|last name)|without (an? )?(name|email|address)|absent|empty|phone only|api version|upgrade']
  - [-5, '40[013]s?|signature']
topics:
  order: 'arriv\w+ before|before the|out of order|first'
  unknown: 'unknown|not (ours|in our)|another (app|product|site)|doesn.t exist|created (in|from) the dashboard|no (such )?(user|customer|record)'
  retired price: '(old|retired|legacy|archived|previous|grandfather\w*|unknown) (\w+ )?price|prices? (up|rise|increase)'
  repeat: 'unique|duplicate key|(already|again|twice|second time|re-?(deliver|sen[dt])|retr).*(already|exist)|already.*(retr|again|re-?(deliver|sen[dt]))'
  forgery: '^(?=.*\b(wrong|missing|invalid|bad|incorrect|forged|no|without an?) (\w+ ){0,2}signature)(?=.*\b(50\d|5xx|internal server error))(?=.*\b(40[013]|4xx|bad request|instead of))'
