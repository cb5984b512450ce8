# Words that the cues in classes/*.yaml share.
#
# A cue is a weight, then patterns that must all match; one that starts with `!` must not. In a pattern, `{name}`
# stands for the words below, and ` ~ ` for a gap of up to four words within a clause. The text is in lower case,
# with "n't" spelled " not", no possessives, a lone comma for each stop, and spaces for other punctuation.
words:
  never: never|not|no|nothing|nobody|none|without|zero|neither
  number: \d+|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|hundred
  provider: stripe|paddle|twilio|clerk|descope|resend|github|surge|agentmail|svix|provider|processor
  twice: >-
    twice|double[ds]?|doubling|duplicat\w+|dupes?|twin|2x|x2|triple[ds]?|thrice|more than (once|one)|repeated(ly)?|repeats|over and over|again and again|copies|identical|(three|3|four|five|several|multiple|many|two|2|few) times|(two|2|three|several|multiple) (?!(were|was|are|had|have|got|hours|days|weeks|months|minutes|years|seconds|of our|people|customers|users|upgrades|changes)\b)\w+|a second (?!(later|apart)\b)\w+|second (time|copy)|a pair of
  surplus: more ~ than|too many|extra|higher than|inflated|additional|overstated|twice as (many|much)|bonus
  once: (one|single|same|1) ~ (purchase|payment|charge|order|checkout|sale|transaction|donation|booking|top ?up|sign ?up|message|text|e ?mail|fee|click|item|reply)|(paid|pay|pays|paying|bought|buy|buys|ordered|charged|billed|sold) ~ (once|one|a single)|a single \w+
  goods: >-
    receipts?|e ?mail\w*|mails?|credit\w*|coins?|gems?|points?|tokens?|tickets?|orders?|ordered|ship\w*|parcels?|packages?|packs?|box(es)?|texts?|texted|sms|messages?|notif\w+|licen[sc]es?|keys?|vouchers?|coupons?|codes?|cards?|rows?|records?|entries|book\w+|reserv\w+|seats?|pass(es)?|invoices?|balances?|wallets?|stock|inventory|donations?|payments?|paid|bought|buyers?|purchases?|sales?|bonus\w*|rewards?|fulfil\w*|provision\w*|welcome\w*|confirm\w+|process\w*|handled|counted|recorded|granted|extended|days|months?|minutes|comments?|accounts?|webhooks?|events?|payouts?|commissions?|labels?|sent|added|top(ped)? ?ups?|prints?|printed|jobs?|replies|reply|totals?|enrol\w+|deliver\w+|dispatch\w+|issued|thanked|member\w*|subscri\w+
  webhook: web ?hooks?|hooks?|events?|notifications?|notices?|callbacks?|deliver(y|ies)|endpoint|handler|listener
  redelivery: >-
    re ?deliver\w*|resen(t|ding|ds)|re sen[dt]\w*|(hit|press\w*|click\w*|i|we) resend|resend (it|an?|the|one)|replay\w*|same ~ (event|webhook|notification|callback)|({provider}|webhooks?) (is |are |was |gets? )?(retr\w+|sends? ~ again)|retried (webhook|event|deliver\w+)|at least once|(event|webhook|notification)s? ~ (arriv\w+|comes?|came|fires?|delivered|sent) (in )?(twice|again|more than once)
  double_charge: >-
    (charg(ed|es?|ing)|billed|bills|debited|refunded|paid out|payouts?|(money|payment|amount|rent|deposit|fee) ~ (taken|left|withdrawn|deducted|comes? out|came out)|took ~ (money|payment)) ~ (twice|double|two times|three times|more than once|multiple times|several times|again)|(double|triple|duplicated?|two|2|three|multiple|several|extra|second|twin)( \w+){0,2} (charg\w+|bill(ed|ing)|refunds?|refunded|debit\w*|payment ?intents?|payouts?|transfers|holds|withdrawals)
  paid_once: (charg\w+|billed|paid|pay|pays|paying) (them |me |us |it |her |him )?(only |just )?once|(only|just) (been )?(charg\w+|paid|billed) once|(one|single) (charge|payment)
  slow: slow\w*|sluggish|time[sd]? ?outs?|timing out|network|connect\w+|flaky|hiccups?|blips?|lag\w*|gateway|50[0234]s?|patchy|spotty|latency|wobbl\w+|unstable|hung|hangs?|stall\w*|incident|glitch\w*|(lost|no|dropped) (response|answer|reply)|took (too |so )?long
  outage: >-
    outages?|(was|were|is|went|goes|been|being) (\w+ )?down|downtime|unavailable|unreachable|crash\w*|hiccup\w*|blips?|restart\w*|reboot\w*|maintenance|incident|failover|offline|fell over|falls over|glitch\w*|wobbl\w+|deadlock\w*|disk ~ full|power cut|(database|db|postgres|redis|supabase|smtp|mail\w*|api|service|server|provider|partner|saving|insert|write) ~ (errors?|errored|fail\w*|time[sd] out|problems?|trouble|locked|broke\w*|issues)|temporar\w+|transient|throws?|threw|goes wrong|went wrong|ran out of|(an|the) error|stack trace|trouble|struggl\w+|migration|(disk|server|database|momentary) problem|time[sd] out|exceptions?|brief\w*|broke
  vanished: >-
    never (\w+ )?(got|gets?|receiv\w+|arriv\w+|reach\w+|made|turn\w+|show\w*|appear\w*|creat\w+|activat\w+|fulfil\w+|ship\w+|record\w+|happen\w*|add\w+|sent|issued|credited|upgraded|enrol\w+|confirm\w+|caught|catch\w*|went|came|recover\w*)|(were|was|are|is) never|not (get|got|receive\w*)|(got|gets?|received?) (no|nothing)|nothing|stuck|stays?|stayed|remain\w*|sits?|missing|lost|forgotten|awaiting|loses?|vanish\w*|disappear\w*|gone|pending|un(paid|shipped|fulfilled|confirmed|processed|sent)|ha(ve|s) no|without
  forged: forg(e|ed|es|ing|ery|eries)|fake[ds]?|faking|spoof\w*|bogus|made up|counterfeit|craft\w+|tamper\w*|unsigned|impersonat\w+|pretend\w*|posing as|hand ?(made|written|crafted)|fabricat\w+|invent\w+|phony|phantom|doctored|home ?made
  stranger: any(one|body)|some(one|body)|attackers?|hackers?|strangers?|researchers?|pen ?test\w*|audit\w*|security|bug bounty|curl|postman|scammers?|fraudsters?|pranksters?|script|i (can|could|was able)
  token: jwts?|(?<!api )(?<!auth )tokens?|(?<!checkout )sessions?(?! id)|cookies?|bearer|log ?ins?|logged (in|on)|signed in|sign ?ins?
  api_key: (api|secret|auth|access|private|live|test|stripe|paddle|twilio|resend|github|surge|agentmail) (\w+ )?(keys?|tokens?)|(clerk|descope) keys?|credentials?|our secrets|({provider}) password|(the|our|old|new|leaked|wrong|a|its) keys?|keys? (was|were|is|had|has|got|expired|rotation)
  claims_success: >-
    (says?|said|saying|shows?|show(ed|ing|n)|report\w*|marks?|marked|claim\w*|tells?|told|logs?|logged|returns?|thinks|appears?|recorded|lists?|listed|sees?|saw|treated as) ~ (sent|success\w*|ok|done|delivered|complete\w*|thanks?|worked|fine|good|notified|created|queued|on its way|green)|no errors?|nobody noticed|silent\w*|happily|cheerfully|as if
  granted: >-
    access|pro|premium|paid|confirm\w*|fulfil\w*|activ\w+|book\w+|got|gets?|getting|receiv\w+|still|anyway|regardless|ship\w+|sent|send|posted|deliver\w+|unlock\w*|enrol\w*|upgrad\w+|credit\w+|grant\w+|hand\w+|issued|gave|give[sn]?|success\w*|go(es)? (to|out)|went (to|out)|but|yet|though|although|even|let
  free: without (ever |actually )?(paying|payment|being charged)|never (actually )?(paid|charged|got the money|receiv\w+ the money)|for (free|nothing)|no (money|payment)|nobody paid|not pay|free of charge
  delayed_payment: >-
    bank (debit|transfer|payment|account)s?|direct debits?|ach|sepa|bacs|becs|boletos?|oxxo|konbini|sofort|multibanco|wire( transfer)?s?|(delayed|async\w*|slow|deferred) (payment|method|notification)s?|payment status|(the|a|their) debit(?! card)|by bank|e ?checks?|cash vouchers?
  success_page: (success|thank ?you|thanks|return|confirmation|redirect|order complete|completed?|done|post (checkout|payment)|after payment) (page|url|link|screen|route|address)|session id
  quota: seats?|licen[sc]es?|quantit\w+|quotas?|entitlements?|allowances?|slots?|(?<!rate )limits?|capacity|(users?|member|head) ?counts?|storage|places|spots|allocation|allotment|number of \w+
  plan_change: downgrad\w+|upgrad\w+|reduc\w+|lower\w*|renew\w*|chang\w+|adjust\w+|edit\w*|updat\w+|remov\w+|scal\w+ (down|up)|cut\w*|drop\w*|from {number} ~ to {number}
  ended: >-
    cancel\w*|refund\w*|charge ?backs?|charged back|disput\w+|churn\w*|deleted?|deleting|erased|end(ed|ing) (their|her|his|a|the) \w+|removed|banned|lapsed|paused|money back|(subscription|plan|membership|trial)s? ~ (end|expir|ran out|runs out)\w*|stop\w* paying|quit|renewals? (\w+ )?(fail|declin|bounc)\w*|failed renewals?|past due|(former|ex) (subscriber|customer|member)s?|closed (their|her|his) accounts?
  carries_on: still|keeps?|kept|remains?|stays?|continu\w+|retains?|carr(y|ies) on|go(es)? on|live on|unchanged|never|not|nothing|forever|no effect|anyway
  crowd: >-
    bulk|batch\w*|blasts?|bursts?|broadcasts?|campaigns?|mass|mailshots?|mailings?|(big|bigger|large|larger|long|full|whole|entire|huge) \w+|(lots?|many|hundreds|dozens|thousands|all) ~ (at once|at the same time|in one go|together)|(to|all) every(one|body)|all (\w+ )?(subscribers|members|customers|guests|parents|tenants|users)|\d{3,} \w+|(hundreds|thousands) of|too (fast|quickly)|(go|goes|sent?) out together|(send\w*) (lots|sixty|fifty|forty)
  crash: crash\w*|500s?(?! (?:{goods})\b)|throws?|threw|exception|type ?error|key ?error|attribute ?error|internal server error|blows? up|undefined|none ?type|stack trace|traceback
  payment: paid|pays?|paying|bought|buys?|purchas\w+|subscrib\w+|charged|payments?|checkout|upgrad\w+
  locked_out: locked( out)?|blocked|suspended|on hold|(no|without|lose[s]?|lost) (\w+ )?access|on (the )?free|inactive|shut out|paywall\w*|downgraded|disabled|frozen|can not (get|use|log|open)
  outage_of_another: outages?|(was|were|went|is) (\w+ )?down|downtime|unavailable|unreachable|maintenance|incident|hiccup\w*|blips?|having (trouble|problems|issues)
  listing_of_many: import\w*|export\w*|revenue|reports?|dashboard
  peak: busy|busiest|peak|rush|spikes?|a surge|black friday|launch|(heavy|high|under) (load|traffic|volume)|(flash|big|the) sale|stampede|(wave|flood) of|same minute|went viral|bursts?|(lots?|many|crowds?) ~ (at once|at the same time)
  partly: only|some|half|part\w*|miss\w+|skip\w*|never|stops?|dies|fail\w*|rest|others|many|loses?|lost|drop\w*|third|fraction|disappear\w*|vanish\w*
  mail: e ?mail\w*|mail\w*|texts?|texting|sms|messag\w+|newsletters?|reminders?|invit\w+|notif\w+|campaigns?|digests?|send\w*|sent|alerts?|announce\w*|recipients?|offers
  page_size: 10|ten|20|twenty|25|30|thirty|50|fifty|100|hundred|200|250|500|1000
  listing: import\w*|sync\w*|export\w*|reports?|totals?|revenue|lists?|listing|history|backfill\w*|reconcil\w+|statements?|csv|counts?|backups?|directory|dropdown|ledger|summary|figures?|leaderboard|search\w*|script

# Classes that look alike from outside. Any other class ranks behind the best only if it fits nearly as well.
alike:
  - [webhook_duplicate_side_effect, webhook_concurrent_delivery, retry_without_idempotency_key]
  - [webhook_duplicate_side_effect, entitlement_drift]
  - [decline_treated_as_paid, unpaid_checkout_fulfilled, webhook_signature_unverified]
  - [webhook_lost_on_failure, webhook_genuine_rejected]
  - [webhook_out_of_order, webhook_event_dropped]
  - [webhook_out_of_order, entitlement_drift]
  - [jwt_signature_unverified, jwt_claims_unchecked]
  - [rate_limit_unhandled, provider_auth_error_swallowed]
  - [payment_not_fulfilled, webhook_genuine_rejected, webhook_handler_crashes, webhook_lost_on_failure]
  - [payment_not_fulfilled, access_not_restored, trial_not_granted]
  - [access_not_restored, old_subscription_ends_new]
  - [access_outlives_payment, webhook_event_dropped]
  - [purchase_counted_twice, webhook_duplicate_side_effect]
  - [valid_request_fails, provider_call_malformed]

# Their texts share a noun, such as "code", that a text about any other fault may have too.
narrow: [wrong_code_accepted, message_content_lost, one_recipient_stops_the_rest, webhook_answer_texted]

# A symptom is not a cause. When the classes that a text fits don't show, a proof looks at these, likeliest first.
other_causes:
  webhook_duplicate_side_effect: [webhook_concurrent_delivery, retry_without_idempotency_key, entitlement_drift, purchase_counted_twice]
  webhook_concurrent_delivery: [webhook_duplicate_side_effect, retry_without_idempotency_key, purchase_counted_twice]
  retry_without_idempotency_key: [webhook_duplicate_side_effect, webhook_concurrent_delivery, duplicate_subscription]
  entitlement_drift: [webhook_out_of_order, webhook_duplicate_side_effect, webhook_event_dropped, purchase_counted_twice, pagination_truncated, billing_outlives_cancellation]
  webhook_out_of_order: [webhook_event_dropped, entitlement_drift, old_subscription_ends_new, access_not_restored]
  webhook_event_dropped: [webhook_genuine_rejected, webhook_out_of_order, webhook_lost_on_failure, access_outlives_payment, webhook_handler_crashes, access_not_restored]
  webhook_lost_on_failure: [webhook_genuine_rejected, rate_limit_unhandled, provider_auth_error_swallowed, webhook_handler_crashes, payment_not_fulfilled]
  webhook_genuine_rejected: [webhook_lost_on_failure, webhook_handler_crashes, payment_not_fulfilled]
  webhook_signature_unverified: [unpaid_checkout_fulfilled, decline_treated_as_paid, jwt_signature_unverified]
  unpaid_checkout_fulfilled: [decline_treated_as_paid, webhook_signature_unverified]
  decline_treated_as_paid: [unpaid_checkout_fulfilled, webhook_signature_unverified]
  rate_limit_unhandled: [provider_auth_error_swallowed, pagination_truncated, webhook_lost_on_failure, provider_call_malformed]
  provider_auth_error_swallowed: [rate_limit_unhandled, webhook_lost_on_failure]
  pagination_truncated: [rate_limit_unhandled]
  jwt_signature_unverified: [jwt_claims_unchecked, webhook_signature_unverified]
  jwt_claims_unchecked: [jwt_signature_unverified]
  request_races_webhook: [webhook_out_of_order, webhook_handler_crashes]
  webhook_handler_crashes: [webhook_genuine_rejected, provider_call_malformed, payment_not_fulfilled, webhook_lost_on_failure]
  valid_request_fails: [provider_call_malformed, request_races_webhook, provider_auth_error_swallowed]
  provider_call_malformed: [valid_request_fails, webhook_handler_crashes]
  app_fails_to_start: []
  access_outlives_payment: [webhook_event_dropped, webhook_out_of_order]
  access_not_restored: [old_subscription_ends_new, webhook_out_of_order, webhook_handler_crashes, payment_not_fulfilled]
  trial_not_granted: [payment_not_fulfilled, webhook_handler_crashes, trial_repeated]
  trial_repeated: []
  update_erases_data: [webhook_out_of_order]
  provider_record_stale: [webhook_event_dropped, webhook_out_of_order]
  old_subscription_ends_new: [access_not_restored, webhook_out_of_order]
  payment_not_fulfilled: [webhook_genuine_rejected, webhook_handler_crashes, access_not_restored, trial_not_granted, webhook_lost_on_failure, webhook_out_of_order]
  purchase_counted_twice: [webhook_duplicate_side_effect, entitlement_drift, webhook_concurrent_delivery]
  amount_mismatch: []
  partial_refund_taken_as_whole: []
  message_content_lost: [webhook_handler_crashes, webhook_event_dropped]
  wrong_code_accepted: []
  webhook_answer_texted: []
  one_recipient_stops_the_rest: [provider_call_malformed]
  duplicate_subscription: [retry_without_idempotency_key]
  duplicate_customer: [retry_without_idempotency_key, duplicate_subscription]
  billing_outlives_cancellation: [provider_auth_error_swallowed]
  failure_misreported: []
  deploy_breaks_stored_data: []
  deploy_repeats_events: [webhook_duplicate_side_effect]

# A text about one of these is about something that no class measures, unless it spells out a fault as well.
elsewhere: >-
  tax(es)?|vat|gst|round(ing|ed|s)|currenc\w+|exchange rate|(shipping|delivery|postage) (fee|cost|rate|price)s?|(mis)?calculat\w+|discounts?|typos?|spelling|misspel\w+|wording|logo|css|colou?rs?|layout|dark mode|time ?zones?|translat\w+|favicon|seo|readme|memory leak|load(s|ing)? slowly|(slow|seconds|ages|forever) to load|sort(ed|ing|s)?|alphabetical\w*|(the|a|our) (\w+ )?(buttons?|footer|(?<!signature )(?<!token )(?<!authorization )header|menu|banner|navbar|sidebar|icon|tooltip|modal|pop ?up|font)|images?|thumbnails?|subject line|templates? (is|looks|shows)|spam folder|in spam|characters|columns?|how (do|can|should) (i|we)|(i|we) (want|would like) to|please add|feature request|refactor\w*|scrollbars?|friendly|librar(y|ies)|documentation|looks (odd|ugly|wrong|bad)|menus|blurry|too (wide|narrow)
