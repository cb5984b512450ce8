title: A request that comes before the webhook fails
invariant: >-
  A customer's requests work before the provider's event has come, and all ends as when the event comes first.
symptom: >-
  Right after signing up a page says that the account doesn't exist. It works a little later.
cause: >-
  The browser is quicker than the webhook that makes the customer's record.
fix: >-
  When the record is missing, ask the provider and make it there and then, in a way that the late event
  completes.
cues:
  - [8, '(right|just|straight|immediately|directly|moments?|seconds?) after|first (request|load|visit|page|time)|brand new|new (users?|accounts?)', 'sign\w* ?ups?|sign\w+ up|regist\w+|creat\w+ (an|their) account', 'not found|404|(not|never) exist|missing|fail\w*|errors?|blank|empty', '!{outage}']
  - [4, 'later|refresh\w*|reload\w*|after a (few|while|minute|moment)|second (try|time)|eventually', 'works?|fine|goes away|appears?']
  - [7, 'before ~ {webhook}|race\w* ~ {webhook}|{webhook} ~ (not (yet )?arriv\w+|yet)', 'user|account|profile|page|request']
