title: A valid request fails
invariant: >-
  A request that the app asks for is answered without a 5xx, and a genuine token is let in.
symptom: >-
  Upgrading, or another ordinary action, gives an error where it should work.
cause: >-
  The handler throws on a value that is optional, or uses something that isn't there.
fix: >-
  Handle the absent value, and let the request do its work.
cues:
  - [7, 'checkout|upgrad\w+|subscrib\w+|portal|sign\w* ?up|buy\w*|cancel\w*|pay(ing)?|order(ing)?', '{crash}|(gives?|shows?|returns?|gets?|with) an error|errors? (out|instead)|something went wrong', '!{webhook}|{outage_of_another}|{peak}|429|declin\w+']
topics:
  lost customer: 'no such customer|(stale|deleted|unknown|invalid|old) (\w+ )?customer|customer (\w+ ){0,3}(deleted|stale|no longer exists)|test (\w+ )?to live'
