# Model-written and model-labelled.
decline_treated_as_paid:
- Some drivers, mostly with European cards, have a valid permit but their payment sits as "Incomplete" in Stripe.
- A customer told us, laughing, that his maxed-out card still gets him a ten-wash pass every time.
- Lessons are showing up as confirmed for parents whose card was refused, and the tutors turn up and teach for nothing.
entitlement_drift:
- A company went down from 8 desks to 3. They're billed for 3 now but can still book 8.
jwt_claims_unchecked:
- A contractor we let go in March is still logging hours with a token he copied out of his browser back then.
- A session picked up on our community forum, which shares our Clerk instance, also opens people's budgets. It should only work from the budget app.
- Sessions are meant to last ten minutes, but the tablet in the staff room was still signed in as Priya the next morning and someone took shifts in her name.
jwt_signature_unverified:
- A friend made up a login token on his laptop, with my user id in it, and read my private entries.
- Our pen tester got into another owner's pet records with a session he says he signed himself.
- My nephew says he got into my wish list by changing the top part of his token and deleting the bit at the end.
pagination_truncated:
- The triage board never shows more than 30 issues. The repo has a couple of hundred open.
- Since we passed a hundred subscribers, our longest-standing customers have stopped appearing on the packing list.
provider_auth_error_swallowed:
- Somebody deleted our old Resend key on Friday. All weekend quotes were marked as emailed and not one customer received anything.
- Our GitHub token expired two weeks ago and nobody noticed, because the feedback form kept telling people their report had been filed.
rate_limit_unhandled:
- When a couple sends all their invitations in one go, a handful of guests never get one, but the list shows everybody as invited. Small lists are fine.
- On the snow day only the first few families got the closure text. Pressing send again just said it had already gone out.
retry_without_idempotency_key:
- A donor gave $40 once and her bank statement shows it twice. We only have one donation on our side. The network was flaky that evening.
- Tenants sometimes get the same rent reminder two or three times within a few seconds. We only clicked once and the history shows one.
- Riders keep writing in about two identical charges for one ride, a second or so apart. I thought we had protected against that.
unpaid_checkout_fulfilled:
- I opened checkout, backed out without paying, went to the payment-success page by hand and it unlocked the meal plan anyway.
- Since we switched on SEPA, runners get a bib number the moment they submit the form, including the ones whose money never arrives.
webhook_concurrent_delivery:
- Very occasionally a player's coin pack is added twice. We already skip payments we've seen, and I can't make it happen by hand.
- Every so often our driver gets two texts for the same bouquet, at the very same moment, and we end up making it twice.
webhook_duplicate_side_effect:
- A customer bought one $50 gift card and ended up with three different codes, all of them spendable.
- The tally has more votes than there are texts in the Twilio log. It seems worst when the venue's connection is patchy.
- An account that bought two bundles of minutes has three bundles' worth. Paddle did resend one of the notifications later that day.
webhook_event_dropped:
- I refunded a photographer in the Stripe dashboard and she can still download the preset pack.
- When I cancel someone's subscription in Stripe they stay Pro in the app for ever.
webhook_genuine_rejected:
- Nobody who buys a font gets their licence. Paddle's notification log is all 401s and I've checked the secret three times.
- New sign-ups never appear on the runners page. In Clerk every attempt to call us is red with "Invalid signature".
- Most dues are recorded fine, but Zoë, Søren and José have all paid and still show as owing. Stripe lists their webhooks as failed.
webhook_lost_on_failure:
- Our email service had a bad ten minutes on Tuesday. Everyone who bought a pattern in that window never got their download, even though Stripe tried again later.
- Three people paid for the reverb plugin during last night's mail hiccup and never got a serial number. Paddle says each notification went through first time.
- We have a few orders marked paid with nothing on the roast sheet for them. Each has one 500 in Stripe's webhook log followed by a 200.
webhook_out_of_order:
- A listener cancelled last month and can still get the bonus episodes. Stripe says canceled, our database says active.
- People who edit their name twice in quick succession sometimes end up with the first edit in our directory, while Clerk has the second.
- Some payslips stay on "sent" for ever in our tracker, though Resend shows them delivered or bounced.
webhook_signature_unverified:
- Several ads are showing as featured and there is no payment for any of them in Stripe.
- We have premium members that Paddle has never heard of. Their subscription ids don't exist in the dashboard.
