# Model-written and model-labelled.
decline_treated_as_paid:
- Some drivers, mostly with European cards, have a valid permit but their payment sits as "Incomplete" in Stripe.
- A customer told us, laughing, that his maxed-out card still gets him a ten-wash pass every time.
- Lessons are showing up as confirmed for parents whose card was refused, and the tutors turn up and teach for nothing.
- Some drivers have a valid parking permit while their payment sits in Stripe as incomplete. It seems to be the ones whose bank asks for a confirmation.
- Tenants whose cards bounce still get another month added to their unit. Stripe lists those payments as failed.
- Drivers with maxed-out cards are getting their wash codes anyway. Stripe shows the charge as declined.
entitlement_drift:
- A company went down from 8 desks to 3. They're billed for 3 now but can still book 8.
- A customer went from 8 agents down to 3. They pay for 3 now but can still add 8.
- When a company changes the number of vehicles in the billing portal, the invoice changes but our limit stays at whatever they first bought.
- Teams that scale down keep all their monitors, and if they scale back up they end up with even more than they pay for.
jwt_claims_unchecked:
- A contractor we let go in March is still logging hours with a token he copied out of his browser back then.
- A session picked up on our community forum, which shares our Clerk instance, also opens people's budgets. It should only work from the budget app.
- Sessions are meant to last ten minutes, but the tablet in the staff room was still signed in as Priya the next morning and someone took shifts in her name.
- A token I copied out of my browser last month still opens my journal from curl, long after I signed out.
- A contractor's session should last ten minutes, but he was still logging hours with the same token more than an hour after it ran out.
- A session token issued to a different site on our Clerk instance, a partner's demo page, works against our API as if it came from our own app.
jwt_signature_unverified:
- A friend made up a login token on his laptop, with my user id in it, and read my private entries.
- Our pen tester got into another owner's pet records with a session he says he signed himself.
- My nephew says he got into my wish list by changing the top part of his token and deleting the bit at the end.
- A student emailed us another owner's pet records. He says he just made up a login token on his laptop.
- A security researcher listed my private bookmarks with a token he put together himself, without ever logging in.
- An intern changed the user id in his own token and could see and file expense claims as our finance lead.
pagination_truncated:
- The triage board never shows more than 30 issues. The repo has a couple of hundred open.
- Since we passed a hundred subscribers, our longest-standing customers have stopped appearing on the packing list.
- Support can't find most of our older customers in the lookup tool, although they are in Paddle and the sync says it finished.
- The volunteer roster stops at exactly 100 people. Everyone who joined in our first year is missing, although they can sign in.
- The thank-you list in our theatre programme only has the newest patrons. People who have supported us for years were left off.
provider_auth_error_swallowed:
- Somebody deleted our old Resend key on Friday. All weekend quotes were marked as emailed and not one customer received anything.
- Our GitHub token expired two weeks ago and nobody noticed, because the feedback form kept telling people their report had been filed.
- No client has received a quote since someone deleted the old Resend key, but every one of them shows as sent.
- Since the Stripe key was rolled, we have been telling customers they were refunded and the orders say refunded, but no money went back.
- Nobody can sign in this morning. The page says to check your inbox and our log says the link was sent, but Resend shows no emails since the key was replaced.
rate_limit_unhandled:
- When a couple sends all their invitations in one go, a handful of guests never get one, but the list shows everybody as invited. Small lists are fine.
- On the snow day only the first few families got the closure text. Pressing send again just said it had already gone out.
- With longer guest lists some people never get their invitation, though the page shows everyone as invited. Short lists are fine.
- When we announce a closure to the whole school, a chunk of parents never get the text, yet the report says all were sent. Testing with one number always works.
- At month end, when we bill everyone at once, some invoices go out with lines missing, and that work is marked as billed so we never notice.
retry_without_idempotency_key:
- A donor gave $40 once and her bank statement shows it twice. We only have one donation on our side. The network was flaky that evening.
- Tenants sometimes get the same rent reminder two or three times within a few seconds. We only clicked once and the history shows one.
- Riders keep writing in about two identical charges for one ride, a second or so apart. I thought we had protected against that.
- On a day when the connection was flaky, a few customers were refunded twice for one returned item. Our own records show a single refund.
- Staff sometimes get the same payslip email two or three times, always on days when the mail API is having trouble. We only pressed send once.
- A couple of boat owners were charged twice for one fuel fill on the morning Stripe had trouble. Our log has just the one fill.
unpaid_checkout_fulfilled:
- I opened checkout, backed out without paying, went to the payment-success page by hand and it unlocked the meal plan anyway.
- Since we switched on SEPA, runners get a bib number the moment they submit the form, including the ones whose money never arrives.
- Patterns are being downloaded by people who never paid. One told me she backed out of the card page and just opened the thank-you link.
- We have posted plants to people whose SEPA payment later failed. The order showed up in the dispatch queue the moment they left checkout.
- Campers who choose bank transfer get their pitch and gate code immediately, and some of them never send the money.
webhook_concurrent_delivery:
- Very occasionally a player's coin pack is added twice. We already skip payments we've seen, and I can't make it happen by hand.
- Every so often our driver gets two texts for the same bouquet, at the very same moment, and we end up making it twice.
- Once in a while a buyer gets two emails within the same second, each with a different licence key, and both keys work. I can't make it happen by resending.
- Two people in last week's draw held twice the numbers they bought. Each paid once, and the logs show Stripe calling us twice in the same instant.
- Every so often a player's card gets two lots of tokens for one payment. Replaying the webhook by hand never does it.
webhook_duplicate_side_effect:
- A customer bought one $50 gift card and ended up with three different codes, all of them spendable.
- The tally has more votes than there are texts in the Twilio log. It seems worst when the venue's connection is patchy.
- An account that bought two bundles of minutes has three bundles' worth. Paddle did resend one of the notifications later that day.
- A few households have more meals than they paid for. It happens to people who had a second payment come in while Stripe was still retrying the first.
- Everyone who buys a pack of minutes gets twice as many, and some get even more when Paddle retries.
webhook_event_dropped:
- A user changed her email at Clerk and signs in with it, but our pages still show the old address.
- Members who update their name in their account settings keep the old one in our directory.
- After an organization is deleted its people can still open its projects.
- I refunded a photographer in the Stripe dashboard and she can still download the preset pack.
- When I cancel someone's subscription in Stripe they stay Pro in the app for ever.
- People we refunded from the Stripe dashboard are still on the attendee list and their places never free up.
- Plot holders who text STOP are still listed as subscribed and we keep trying to send them every notice.
- Members whose subscription ended months ago can still badge in. New sign-ups and plan changes come through fine.
webhook_genuine_rejected:
- Nobody who buys a font gets their licence. Paddle's notification log is all 401s and I've checked the secret three times.
- New sign-ups never appear on the runners page. In Clerk every attempt to call us is red with "Invalid signature".
- Most dues are recorded fine, but Zoë, Søren and José have all paid and still show as owing. Stripe lists their webhooks as failed.
- Nobody who buys a font gets their download. Paddle's notification log is all 401s, and I have checked the secret three times.
- Since we started rolling the webhook secret, paid cake orders stay unpaid and Stripe shows 400s. The old secret is meant to keep working for a day.
webhook_lost_on_failure:
- Our email service had a bad ten minutes on Tuesday. Everyone who bought a pattern in that window never got their download, even though Stripe tried again later.
- Three people paid for the reverb plugin during last night's mail hiccup and never got a serial number. Paddle says each notification went through first time.
- We have a few orders marked paid with nothing on the roast sheet for them. Each has one 500 in Stripe's webhook log followed by a 200.
- Three paid coffee orders from Tuesday never reached the packing list. Stripe shows one failed attempt for each and then a successful one.
- While our email service was down for ten minutes, everyone who bought a book got nothing, and they still have nothing. Stripe never tried again.
- When the mail service hiccups, a paid framing job never gets its work ticket or its confirmation email, even though Stripe retries and the retry goes through.
webhook_out_of_order:
- A listener cancelled last month and can still get the bonus episodes. Stripe says canceled, our database says active.
- People who edit their name twice in quick succession sometimes end up with the first edit in our directory, while Clerk has the second.
- Some payslips stay on "sent" for ever in our tracker, though Resend shows them delivered or bounced.
- A handful of listeners who cancelled still have the private feed, and our page calls them active while Stripe says cancelled.
- Some people changed their name or email and the staff directory went back to the old one a moment later. Clerk has the right details.
- Some families whose card failed and who then paid are still shown as overdue and can't book lessons. Stripe says their invoice is paid.
webhook_signature_unverified:
- Several ads are showing as featured and there is no payment for any of them in Stripe.
- We have premium members that Paddle has never heard of. Their subscription ids don't exist in the dashboard.
- We found spa vouchers marked as paid, with working codes, that have no payment behind them anywhere in Stripe.
- Our appeal total jumped by thousands overnight, but the money isn't in Stripe and there are no such payments there.
- Preset packs are being unlocked for accounts that have no transaction in Paddle. We do check the signature, so I don't see how.
