# Model-written and model-labelled.
webhook_duplicate_side_effect:
  - A parent paid once for summer camp and the child is on the register two times.
  - We printed and posted the same photo book again the next morning, for one payment.
  - The referral bonus is paid out each time Stripe redelivers the event.
  - Buyers complain about a pile of identical order confirmations.
  - Someone bought 50 minutes of tutoring and has 100 in their balance.
  - Our Slack channel announces each sale more than once, and the sales counter is inflated to match.
  - Replaying yesterday's events extended everybody's membership by another year.
  - The bot leaves the same comment twice on a pull request when GitHub redelivers.
  - One inbound email opens several support tickets.
webhook_concurrent_delivery:
  - There is a guard against repeats, but two requests hitting at the same time both slip through and the pass is issued twice.
  - A few times a month we see twin rows created 3 ms apart for one payment. Retrying manually never does it.
  - Double credits only began once we scaled to two servers.
  - Simultaneous webhooks for one order reserve two tables.
  - It only happens under load, and I can't reproduce it locally, but some shoppers get two gift codes.
  - Every so often two welcome packs go out in the very same second despite the processed-events table.
  - Overlapping deliveries both read not yet paid and both send the parcel.
  - Our dedupe works when I resend one at a time, but not when they land at once.
webhook_lost_on_failure:
  - Redis went down for five minutes, and the people who bought then never received their passes, even after it came back.
  - We catch every error in the webhook and return OK, so when saving fails the purchase is lost.
  - When the label service is having problems the paid order just sits there forever. Stripe thinks all went well.
  - A deploy broke the mailer briefly; those buyers never got their vouchers and resending the event says already processed.
  - Some sponsors paid during the database maintenance window and were never listed. No retries in the dashboard.
  - If provisioning throws, the customer has paid and gets nothing, and Paddle never tries again.
  - A blip at our fulfilment partner left a dozen paid orders unshipped, with the webhooks all showing 200.
  - The event is recorded as done before the work, so a temporary failure means it never happens.
webhook_out_of_order:
  - A paused subscription shows as running again because a delayed event turned up afterwards.
  - Sometimes the plan in our app is the one they had before their last change.
  - Invoices go from paid back to open on their own.
  - A deleted user reappeared in our table when a late update came in.
  - Events don't always arrive in sequence and the stale one wins.
  - A customer resubscribed right after cancelling and we locked her out, although Stripe says active.
  - The SMS status ends up as queued after it had already been delivered.
  - Closed issues get reopened in our tracker when the notifications come in the wrong order.
webhook_signature_unverified:
  - A stranger POSTed some JSON to our Stripe endpoint and received a free annual pass.
  - We have paid orders whose payment ids can't be found in Stripe at all.
  - The webhook works just as well from Postman without any secret.
  - Bogus bounce notices are unsubscribing our readers, and Resend has no record of them.
  - Somebody is faking incoming texts to vote in our contest.
  - Security audit says our handler trusts whatever is sent to it and never checks it came from Paddle.
  - Coins were credited for purchases that never took place.
  - Changing the amount in a captured event and sending it to us is accepted.
webhook_genuine_rejected:
  - Nobody's order gets confirmed and the logs say webhook signature verification failed for real payments.
  - Stripe is about to disable our endpoint because it keeps answering 400.
  - Messages that contain emoji are refused by our webhook, plain ones work.
  - It worked with my hand-made test payload but every actual Paddle notification gets a 403.
  - For a day after changing the webhook secret, half of the deliveries were turned away as invalid.
  - Purchases stopped activating after the move to the App Router; Stripe's delivery attempts are all red with bad signature.
  - Resend's webhooks all fail with unauthorized at our end, so no statuses update.
  - Payments from customers with Japanese names fail the signature check.
webhook_event_dropped:
  - Members whose subscription was cancelled can still book classes.
  - We go on emailing people who complained, and our sender reputation is sinking.
  - A patient replied STOP last month and got another reminder today.
  - Refunded tickets still scan at the door.
  - The app never notices when an email hard bounces.
  - Former subscribers keep the paid features after they stop paying.
  - I deleted a user in Clerk and their profile page is still up.
  - After a dispute the buyer's credits aren't taken back.
entitlement_drift:
  - A company that changed from 20 seats to 15 now shows 35.
  - Each renewal stacks another five projects onto the limit.
  - The licence total only ever goes up, whatever quantity they pick.
  - Schools that adjust their pupil numbers wind up with far more places than they are billed for.
  - We bill for three agents but the helpdesk lets them have eleven after two upgrades.
  - Removing seats in the portal increases the seats in our app.
  - The device allowance is the sum of every quantity the customer ever had.
  - Just updating their card makes a team's member limit grow.
decline_treated_as_paid:
  - The bank said no, but the customer still got her concert tickets.
  - We see orders marked paid whose payment in Stripe is listed as failed.
  - Stolen cards that Stripe blocks still get the download.
  - If the card needs extra authentication we treat it as paid and send the box.
  - Car wash codes are handed out when the charge is rejected.
  - Maxed-out cards still renew the parking permit.
  - Stripe returned a 402 and we showed Thank you for your order.
  - The rental is confirmed regardless of whether the card payment succeeded.
unpaid_checkout_fulfilled:
  - A link to our order-complete page is going round on Reddit and it unlocks the templates for nothing.
  - Direct debit customers are activated on the spot, though the payment can take five days and may bounce.
  - Users start checkout, close it, visit the success URL and have premium.
  - We hand over the goods on checkout.session.completed even if the payment is still processing.
  - OXXO orders get shipped before anybody has been to the shop to pay.
  - Just landing on the thanks page marks the booking as paid.
  - With delayed payment methods we deliver first and the money never arrives.
  - People get the workshop seat without completing checkout, by editing the redirect address.
retry_without_idempotency_key:
  - When our call to Stripe times out we try again, and the donor ends up with two charges.
  - There are duplicate refunds in the Stripe dashboard from the afternoon the network was unstable.
  - One click on Pay, two real charges on the card.
  - Paddle has two transactions for the same basket after a gateway error.
  - Connection resets lead to the same payout being made more than once.
  - Customers were double charged during Stripe's incident yesterday.
  - Our automatic retries leave duplicate customers in Stripe.
  - The money left her account twice, though our records have a single purchase; the first request had hung.
rate_limit_unhandled:
  - Sending to the full list, the first handful arrive and the others disappear, while the job reports success.
  - We hit the provider's requests-per-second cap and the batch dies in the middle.
  - On Black Friday a burst of orders left some with no payment link.
  - Resend tells us to slow down and we just skip those emails.
  - Whenever lots of people register at the same time some end up with a local account but nothing in Clerk.
  - The storm alert reached only part of the village; with a short list everyone gets it.
  - A 429 leaves the invoice half finished.
  - The mass text to 2,000 customers says complete but hundreds never got it.
provider_auth_error_swallowed:
  - We swapped API keys on Monday and no invoices have been emailed since, though each shows as sent.
  - The key was deleted from the Stripe dashboard and our app went on saying subscription cancelled without cancelling anything.
  - Staging has no valid Twilio credentials, yet it claims the code was sent.
  - For two weeks the provider rejected our key and nobody noticed, because the page said success.
  - Our access token lapsed and the sync kept reporting all good while doing nothing.
  - Authentication errors from Resend are caught and ignored, so users are told the invite is on its way.
  - A typo in the secret key meant zero messages went out, but our records all say delivered.
  - Ever since the leaked key was replaced, enquiries vanish while visitors see a thank-you.
pagination_truncated:
  - We have 340 products in Stripe and the shop lists 10.
  - The admin screen never shows more than fifty users.
  - Reconciliation only covers the latest payments; anything further back is missing.
  - The total for the month is too low on busy months and correct on quiet ones.
  - Our backup of contacts has just the first page.
  - The member count has been frozen at 100 for weeks although people keep joining.
  - Customers with many invoices can't see their oldest ones.
  - The cancel-all script left most subscriptions untouched, it did the newest 25 and finished.
jwt_signature_unverified:
  - I swapped the email in my token for my boss's and the API believed it.
  - A self-signed JWT gets full access.
  - The server reads the user id out of the token without checking who signed it.
  - A bug bounty hunter logged in as any user by crafting a token.
  - Using the public key as an HMAC secret produces tokens we accept.
  - Customers can base64-edit their session to switch on admin.
  - A token with garbage for a signature is treated as logged in.
  - Someone got into other tenants' data with a fake Clerk session.
jwt_claims_unchecked:
  - Expired tokens are still accepted.
  - A login from months ago found in a log file still opens the account.
  - Tokens from another Descope project work on our API.
  - The mobile app's token can be used on the admin service, which it wasn't meant for.
  - People stay signed in forever, even though the JWT lifetime is one hour.
  - We verify the signature but not exp or azp.
  - A contractor's session token from last quarter still lets him download files.
  - A properly signed token with the wrong issuer gets in.
unrelated:
  - VAT is missing from the invoice PDF.
  - The welcome email greets everyone as undefined.
  - Search is case sensitive.
  - The cart total ignores the quantity field.
  - Our pricing page shows last year's prices.
  - Text messages are cut off after 160 characters.
  - The footer appears twice on the settings page.
  - Password rules are too strict.
  - How do I change the currency?
  - The CSV export has its columns swapped.
  - Customers can't find the cancel button.
valid_request_fails:
  - The app crashes when the surname is empty.
