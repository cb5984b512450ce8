# Words that the cues in classes/*.yaml share. `{name}` in a cue stands for that pattern.
words:
  twice: >-
    twice|double[ds]?|doubling|duplicat\w+|dupes?|two (?!hours|days|weeks|months|minutes|years)|2x|x2|(three|3|four|several|multiple|many|2) times|triple[ds]?|thrice|more than once|(a )?second (time|copy|\w+ (for|of) the same)|multiple (copies|\w+s for)|several (copies|identical)|repeated(ly)?|over and over|again and again|(2|3|three) (\w+ )?(emails|receipts|texts|copies|rows|orders|charges|payments)|copies of
  goods: >-
    receipts?|e-?mails?|mails?|credits?|coins?|points?|tokens?|tickets?|orders?|shipments?|ship\w*|parcels?|packages?|boxes|texts?|sms|messages?|notifications?|licen[sc]es?|keys?|vouchers?|codes?|cards?|rows?|records?|entries|bookings?|seats?|invoices?|balances?|wallets?|stock|inventory|donations?|payments?|purchases?|bonus\w*|rewards?|fulfil\w*|provision\w*|welcome|confirmations?|process\w*|handled|counted|recorded|granted|extended|days|months?|minutes|comments?|accounts?|webhooks?|events?|payouts?|commissions?|labels?|sent|added|applied|top.?ups?|prints?|jobs?|replies|reply|totals?
  webhook: web ?hooks?|events?|notifications?|callbacks?|deliver(y|ies)|endpoint
  redelivery: re-?deliver\w*|re-?sen[dt]\w*|replay\w*|same (\w+ )?(event|webhook|notification)|(stripe|paddle|clerk|svix|twilio|github|resend|provider|webhooks?) (is |are |was |gets? )?retr\w+|retried (webhook|event|deliver)|webhook retr\w+|at.least.once|idempotent (webhook|handler)
  charged: charg\w+|billed|bills?|debited|refund(ed|s)|paid out|payouts?|transfers?|payment ?intents?|money (was |is )?taken|took (the|their|my) money|card statement|bank statement
  slow: slow\w*|time[sd]?[ -]?outs?|timing out|network|connection|flaky|hiccups?|blips?|lag\w*|dropped|gateway|50[234]|patchy|spotty|latency
  outage: outages?|down(time)?|unavailable|unreachable|crash\w*|hiccups?|blips?|locked|restart\w*|maintenance|incident|failover|went away|offline|(database|db|postgres|supabase|smtp|mail \w+|api|service|provider) (\w+ ){0,2}(errors?|fail\w*|timed|problem|trouble)|temporar\w+|transient|throws?|exceptions?|brief\w*
  forged: forg\w+|fake[ds]?|faking|spoof\w*|bogus|made.up|counterfeit|craft\w+|tamper\w*|unsigned|impersonat\w+|pretend\w*|hand.?(made|written|crafted)|fabricat\w+|invented|phony
  stranger: any(one|body)|some(one|body)|attackers?|hackers?|strangers?|researchers?|pen.?test\w*|security (audit|review|report|scan)|bug bounty|curl|postman
  token: jwts?|tokens?|sessions?(?! id)|cookies?|bearer|log-?ins?|logged|signed[ -](in|out)|sign[ -]?ins?
  access: access|pro|premium|plan|membership|subscription|features?|course|download\w*|tickets?|licen[sc]es?|credits?|goods|products?|orders?|shipp\w+|codes?|upgrad\w+|unlock\w*|enrol\w*|paid|confirm\w*|fulfil\w*|activ\w+|book\w+|got|gets?|getting|receiv\w+
  never: never|not|no|n't|nothing|nobody|none|without|stuck|stays?|stayed|remains?|missing|lost|cannot
  quota: seats?|licen[sc]es?|quantit\w+|quotas?|entitlements?|allowances?|slots?|limits?|capacity|users? count|member count|storage
  mail: e-?mail\w*|mail\w*|texts?|texting|sms|messag\w+|newsletters?|reminders?|invit\w+|notif\w+|campaigns?|digests?|sending
# A text about one of these is about something that no class measures, whatever else it says.
elsewhere: >-
  \b(tax(es)?|vat|gst|round(ing|ed)|currency symbol|exchange rate|typos?|spelling|misspel\w+|logo|css|fonts?|colou?rs?|layout|dark mode|time ?zones?|translations?|favicon|seo|readme|button (is|looks|appears)|memory leak|loads? slowly|slow to load|sort order|sorted)\b
