title: Bad news from the provider is ignored
invariant: >-
  A bounce, complaint, refund, cancellation or STOP changes what the app shows or does for that person.
symptom: >-
  Addresses that bounced are still mailed, or customers who cancelled or were refunded keep their access.
cause: >-
  The handler answers 200 to the event and has no branch for its type, or tests for a value that the provider
  never sends.
fix: >-
  Handle the event type, and change the state that the rest of the app reads.
cues:
  - [9, 'bounc\w+(?! off)', '{mail}|address\w*|list|hard|rate', '!{forged}|{delayed_payment}']
  - [9, '(mark|flag|report)\w* ~ (spam|junk)|spam (complaint|report)s?|complain(ts|ed) ~ (keep|still)|(who|that) complained|spam button|(told|asked) us to stop|(text|repl|sen[dt]|wr[io]te|answer|typ|said)\w* (with |back |us )?stop|stop (repl|text|messag|request|keyword)\w*|opt(ed|s|ing)? outs?|unsubscrib\w+|(dead|invalid|non ?existent) (e ?mail )?(address\w*|numbers|mailboxes)|suppress\w*|undeliverable', '!{forged}|link']
  - [7, '{ended}', '{carries_on}']
  - [8, '(chang|updat|edit)\w* (my|her|his|their) (e ?mail|address|name)', 'still (show|ha|us|go)\w*|old (address|e ?mail|name|one)', '!back|revert\w*']
  - [5, '{webhook}', 'ignor\w+|unhandled|(not|never) (handl|listen|react|act)\w*|no effect|nothing happens|does nothing']
  - [-4, 'back (on|to)|reactivat\w+|twice|reappear\w*|(come|came|comes) back']
  - [-5, 'tokens?|jwts?|{delayed_payment}|{api_key}|{double_charge}|seats?|not (find|see|click)']
topics:
  primary address: 'primary|main (one|address|e-?mail)|(second|another|several|two|multiple|wrong) (e-?mail|address)'
  bounced: 'bounc|dead|undeliverable|invalid address'
  soft_bounced: '(soft|temporar\w+|transient)\W+bounc|mailbox (is )?full|full (mail|in)box'
  complained: 'spam|complain'
  failed: 'undelivered|fail\w* to (send|deliver|arrive)'
  opt-out: '\bstop\b|opt(ed|s)?[ -]out'
  other opt-out word: '(?-i:\b(UNSUBSCRIBE|QUIT|STOPALL|CANCEL|END)\b)'
  no opt-out: '(contain|includ|mention|with the word|sentence|question|ask)\w*\b.*\bstop\b|\bstop\b.*(sentence|question)'
  notice: 'end of (the|their|its) (\w+ )?period|period.?end|set to cancel|scheduled to (cancel|end)'
  cancellation: 'cancel|churn|(subscription|plan) (has )?(end|expir)'
  renewal: '^(?!.*(fail|declin|bounc|past.due|unpaid|expir)).*renewals?\b'
  failed renewal: '(fail|declin|bounc|unpaid|expir).*renewal|renewal.*(fail|declin|bounc|unpaid|expir)|past.due|payment fail|card (\w+ )?(fail|declin|expir)'
  refund: 'refund'
  profile change: '(chang|updat|edit)\w* (\S+ ){0,2}(e-?mail|address|name|profile)'
  dispute: '^(?!.*\b(won|wins?|revers\w+|reinstat\w+)\b).*(disput|charge.?back)'
  won dispute: '^(?=.*\b(won|wins?|revers\w+|reinstat\w+)\b).*(disput|charge.?back)'
  deletion: '^(?!.*(delet\w* (\S+ ){0,3}organi[sz]ation|organi[sz]ation\S* (\S+ ){0,2}delet)).*delet'
  deleted organization: 'delet\w* (\S+ ){0,3}organi[sz]ation|organi[sz]ation\S* (\S+ ){0,2}delet'
  abandoned checkout: 'abandon|(checkout|session)s? (\w+ )?expire|expired (checkout|session)|(closed?|left|leaves?|back\w* out of) the (payment|checkout|tab)|payment page expire|(walk|wander|go|goes|went|leave|left|stop)\w* (\S+ ){0,2}without paying|(never|n.t|not) (finish|complet)\w* (\S+ )?(pay|checkout)'
  signing up again: '^(?=.*(bounc|spam|complain))(?=.*(re-?subscrib|sign(s|ed|ing)?.?up (again|form)|subscrib\w+ again|back on(to)? the list|re-?add))'
  role change: '\b(roles?|demot\w+|promoted|admins?)\b'
  removed member: '(remov|kick)\w* (\S+ ){0,4}(organi[sz]ation|team)|(left|leaves) (\S+ ){0,2}(organi[sz]ation|team)|(remov|kick)\w* (some(body|one)|(an? )?members?|people)'
  retired price: '(old|retired|legacy|archived|previous|grandfather\w*|unknown) (\w+ )?price|prices? (up|rise|increase)'
