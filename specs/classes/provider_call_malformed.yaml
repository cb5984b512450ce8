title: The provider refuses the app's call as malformed
invariant: >-
  Every call that the app makes for a valid request is one that the provider accepts.
symptom: >-
  Checkout doesn't open, and the log has the provider's "invalid request" or "unknown parameter".
cause: >-
  A parameter is missing, empty, misspelled, or can't be combined with another.
fix: >-
  Send only the parameters that have a value, as the provider's API version names them.
cues:
  - [10, 'invalid (request|parameter|integer|array|object|url)\w*|unknown parameter|missing required param\w*|may only specify|parameter ~ (invalid|missing|empty)|can not be (used|combined|unset)|invalid ?request ?error']
  - [4, '{provider}', '(rejects?|refuses?) (the|our) (call|request|session)|bad request', '!{webhook}']
topics:
  lost customer: 'no such customer|(stale|deleted|unknown|invalid|old) (\w+ )?customer|customer (\w+ ){0,3}(deleted|stale|no longer exists)|test (\w+ )?to live'
