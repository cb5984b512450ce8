# Model-written and model-labelled. The cues were tuned on these.
webhook_duplicate_side_effect:
  - A florist's order went to the courier two times though the customer bought one bouquet.
  - Whenever I hit Resend on an event in the dashboard, the wallet goes up by another ten dollars.
  - Subscribers are getting the welcome email three or four times after one signup payment.
  - Our stock count drops by two when a single mug is sold.
  - One donation, two rows in the donations table, same payment id on both.
  - The loyalty points for a purchase show up again a few hours later.
  - Paddle retried a notification and we generated a second licence key for the same transaction.
  - Diners get the same auto-reply text over and over for one message they sent us.
  - Hitting back and reloading the thank-you page adds another pack of tokens each time.
webhook_concurrent_delivery:
  - We already check whether the event was processed, yet very occasionally two shipments are created milliseconds apart.
  - Since we moved to four workers, a handful of orders get fulfilled twice. I can't make it happen by replaying the event.
  - Two voucher codes with the exact same timestamp for one purchase, only under heavy traffic.
  - When two copies of the event arrive together both get past our duplicate check.
  - Rarely, a runner gets two bib numbers at the same instant for one entry fee.
  - Looks like a race in the payment handler, the balance is bumped twice about one time in five hundred.
  - Sending the webhook again by hand is ignored properly, but in production we still see the odd double booking.
  - Parallel deliveries of one notification each create an invoice.
webhook_lost_on_failure:
  - Our database restarted on Tuesday and everyone who paid in those minutes never got their download. Stripe did not retry.
  - If the email service hiccups while we handle a payment, the order is never fulfilled, and the retry is skipped as already handled.
  - The handler hit an exception but still answered 200, so the enrolment just vanished.
  - A few paid orders never reached the warehouse when its API was unreachable, and they never caught up afterwards.
  - After last night's downtime, six customers are charged but still unpaid in our system, with green ticks next to every delivery in Paddle.
  - When the printer service times out the ticket is gone for good, even though the webhook is marked successful.
  - The first attempt crashed halfway and the second was ignored as a duplicate, so the member never got activated.
  - Payments that came in while our CRM was offline never turned into accounts.
webhook_out_of_order:
  - A customer upgraded and then cancelled a moment later, and we show them as active.
  - Parcels marked delivered sometimes go back to in transit when an older update lands.
  - The subscription says incomplete in our database although it is active in Stripe; the created event seems to come after the updated one.
  - An old notification overwrote the newer plan, so the customer dropped back to Basic.
  - Cancelled members come back to life a few minutes after they cancel.
  - Someone changed their name twice in Clerk and we ended up keeping the earlier one.
  - Our email log shows opened, then reverts to sent.
  - People who switch plans quickly end up on the previous plan instead of the latest.
webhook_signature_unverified:
  - I was able to mark my own order as paid with a curl command to the webhook URL.
  - Three accounts are on the premium tier and Stripe has never heard of them.
  - Anyone who knows the callback address can pretend to be Twilio.
  - We shipped a bike for a payment event that doesn't exist in the dashboard.
  - A pentester sent a made-up notification with no signature and got a year's subscription.
  - Our deploy bot ran for a push that never happened on GitHub.
  - Wallets are being topped up with no corresponding transaction in Paddle.
  - A spoofed user.created message made an admin account in our app.
webhook_genuine_rejected:
  - Every delivery comes back with No signatures found matching the expected signature for payload.
  - Since we added the JSON body parser nobody's purchase unlocks anything, and Stripe emails us that the endpoint is failing.
  - Customers named Müller or José pay but are never upgraded; for them our endpoint replies 400.
  - After we rolled the signing secret, real events bounce off with invalid signature.
  - Twilio's debugger is full of 403s from our inbound URL and no replies get through since we went behind the proxy.
  - Paddle's log shows all notifications as failed with 401, so no subscription ever activates.
  - New sign-ups don't appear in our database and Clerk lists each attempt as rejected, verification failed.
  - Our endpoint refuses legitimate webhooks even though the secret is right.
webhook_event_dropped:
  - We refunded a student in Stripe and she can still watch every lesson.
  - People text STOP and we carry on sending them offers.
  - Readers who marked us as spam still receive the weekly digest.
  - When a subscription ends nothing changes on our side, they keep full access forever.
  - A chargeback came in and the order still says paid.
  - Staff removed from the organisation in Clerk remain on the team page.
  - Dead email addresses never get taken off the list and our bounce rate keeps climbing.
  - Cancelling in the billing portal has no effect in the app.
entitlement_drift:
  - people end up with more seats than they bought after a Paddle payment
  - A team went from 5 users to 8 and now has 13.
  - Downgrading from ten mailboxes to three leaves the account with thirteen.
  - The number of editor slots creeps up each time the subscription is edited.
  - Our seat count doesn't match the quantity on the Stripe subscription after a few changes.
  - Clinics that lower their number of practitioners keep the higher allowance.
  - Every plan change adds to the storage quota instead of replacing it.
  - An agency pays for four licences and can invite nineteen people.
decline_treated_as_paid:
  - Orders go to the kitchen even when the card has insufficient funds.
  - The test card ending 0002 gets me a confirmed booking.
  - European customers who never finish the 3D Secure step are still shown as paid.
  - We posted a jacket and later saw the charge had been refused by the bank.
  - The app says payment successful while Stripe says requires_action.
  - Riders unlock scooters though their payment didn't go through.
  - A failed charge still tops up the balance.
  - Guests with expired cards get a room confirmation and we get no money.
unpaid_checkout_fulfilled:
  - Typing /success in the address bar gives you the ebook.
  - With SEPA we ship the moment checkout finishes, days before the money clears, and sometimes it never does.
  - Somebody abandoned the checkout page, pasted the return link and got the pro plan.
  - Boleto buyers receive their tickets before they've paid the voucher.
  - The session is complete but payment_status is unpaid, and we grant access anyway.
  - ACH customers get their licence immediately while the transfer is still pending.
  - You can skip paying and go straight to the confirmation page, and the order counts.
  - Shoppers who choose a bank transfer get the goods without ever sending the money.
retry_without_idempotency_key:
  - A customer's statement has two charges from us for one haircut, right when the request timed out.
  - Stripe lists two identical payment intents a second apart whenever the connection drops.
  - Our retry loop created the same customer three times in Stripe.
  - After a 500 from the API we tried again and the supplier was paid out twice.
  - On flaky days Resend shows the same invoice email sent twice, because our call gets repeated after a timeout.
  - Tenants are occasionally billed double for the rent and both payments are in the Stripe dashboard.
  - The card was debited two times but we only have one order.
  - A slow response made us create two subscriptions at the provider for the same person.
rate_limit_unhandled:
  - The monthly reminder run stops partway with Too Many Requests and the rest never go out.
  - When we import 500 contacts only the first few dozen make it, the logs are full of 429.
  - During the flash sale lots of checkouts were left half created because Stripe throttled us.
  - Small mailings work, but on big blasts many recipients get nothing and we still mark them as notified.
  - Texting the entire club at once loses about a third of the messages.
  - At peak times accounts get saved without their billing profile.
  - We send too fast for the provider and silently drop whatever it turns away.
  - Bulk invites say done, yet only some of the people were invited.
provider_auth_error_swallowed:
  - Our Resend key expired a week ago and the app kept showing Email sent.
  - Somebody put the wrong secret key in production; refunds appear as completed but Stripe has none of them.
  - Twilio answers 401 and we still log the reminder as delivered.
  - No password reset mail has gone out since we changed credentials, and there is no error anywhere.
  - The account was suspended and the key disabled, but the dashboard happily reported success on each send.
  - With an invalid API key the signup still says check your inbox.
  - After the GitHub token was regenerated our form says ticket created, but no issue exists.
  - Unauthorized responses from the provider are treated as if everything worked.
pagination_truncated:
  - The customer export stops at exactly 100 rows.
  - Billing history only shows the ten most recent invoices.
  - Our nightly sync misses everyone who signed up before March, though they're all in Clerk.
  - The report was right when we were small; now it undercounts subscribers compared with Stripe.
  - Only the first 30 issues of the repository show up on the board.
  - Searching for a long-standing customer says not found, but new customers are found fine.
  - We never look at has_more.
  - The year-end statement leaves out early donations for people who give often.
jwt_signature_unverified:
  - Changing the role to admin in the JWT payload gets you into the back office.
  - The API accepts a token with alg none.
  - A student built her own login token on jwt.io and saw the teacher's gradebook.
  - Tokens signed with any random key are let in.
  - We only decode the bearer token, so you can be whoever you like.
  - An attacker impersonated a doctor by tampering with the session cookie.
  - If I delete the last part of my Descope token it still works.
  - A forged session opened someone else's invoices.
jwt_claims_unchecked:
  - Sessions never expire; a token from January works today.
  - A token from our staging Clerk instance logs you in to production.
  - An ex-employee's old login token still reaches the API long after it should have run out.
  - Tokens issued for our other app are accepted by this one.
  - We don't look at the audience or issuer.
  - A bearer token that is not valid until tomorrow gets through.
  - The session should last a minute, but yesterday's curl command with the same token still returns my data.
  - A token minted for a different website's origin opens our dashboard.
unrelated:
  - the tax is wrong
  - The checkout button is the wrong colour on mobile.
  - Prices show in dollars for customers in France.
  - The logo is missing from our receipt emails.
  - The dashboard takes ten seconds to load.
  - Discount codes take off 10% instead of 15%.
  - Dates on invoices are a day off for Australian customers.
  - The login page has a typo.
  - Images fail to upload when they are over 5 MB.
  - The shipping fee is calculated twice as high for Canada.
  - The menu is sorted in the wrong order.
  - I want to add dark mode.
  - The build fails on Node 22.
  - Refund amounts are rounded down by a cent.
