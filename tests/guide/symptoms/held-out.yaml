# Model-written and model-labelled. Nothing is learned from these or tuned on them.
webhook_duplicate_side_effect:
  - Some anglers paid for one permit and were issued two.
  - A few customers were sent their framed print twice, although they only paid once.
  - Diners sometimes receive two gift vouchers for one purchase.
  - When Stripe resends a payment, the player's gems are added again.
  - Our sponsors are listed more than once for a single pledge.
  - Car-wash credit goes up twice for one top-up, usually an hour or so apart.
  - The first order after a deploy works, and all later ones are skipped as already handled.
  - Patients get the same payment confirmation several times.
webhook_concurrent_delivery:
  - Every now and then a skier gets two lift passes in the same instant. Replaying the event doesn't do it.
  - We skip events we have seen, but on busy evenings an order still gets cooked twice.
  - Rarely a tenant's payment is credited twice, with both entries a few milliseconds apart.
  - Since we run three servers, the occasional parcel is sent out twice.
  - Two deliveries of the same event arriving simultaneously both create a booking.
  - Once in a while a backer gets double the rewards, and we can't reproduce it from the dashboard.
  - A few times a week two identical invoices are created at the same moment.
  - Despite our duplicate check, a buyer now and then gets two download codes.
webhook_lost_on_failure:
  - While our database was down, several riders paid and never got their passes. Stripe never retried.
  - During a mail outage some buyers got no ticket, and they still haven't, though the webhooks show as delivered.
  - When the locker service has an error, the rental stays unpaid in our app for good.
  - A few orders placed during Thursday's crash are still pending although the money arrived.
  - Our print partner was unreachable for an hour, and the calendars paid for in that hour were never made.
  - After a failed attempt, Stripe's retry is answered as a duplicate and the student is never enrolled.
  - Subscribers who joined while Redis was restarting never got access.
  - If the invoice service is having trouble, the sale is lost and Paddle thinks it was delivered.
webhook_out_of_order:
  - A handful of cancelled memberships have become active again on their own.
  - Emails that were delivered sometimes go back to "sent" in our dashboard.
  - A customer changed plan twice in a minute and we kept the first change.
  - Some studios that left are back on the paid tier, and one that pays was put on free.
  - A late update from Clerk replaced a user's new surname with the old one.
  - Now and then an active subscription reverts to incomplete.
  - When Stripe's events arrive in a different order, the account ends up with the wrong status.
  - Deleted accounts occasionally reappear in our directory.
webhook_signature_unverified:
  - Somebody got a season ticket by posting a fake payment to our server.
  - We have bookings marked as paid that Stripe has no record of.
  - Shifts were swapped by texts that our staff never sent, and they aren't in Twilio's logs.
  - Anyone who finds the webhook URL can give themselves a premium account.
  - A security tester upgraded an account with a hand-written event.
  - Balances went up for payments that don't appear anywhere in Paddle.
  - Forged Clerk events can delete our users.
  - Our bot commented on issues that were never opened, after someone called its endpoint directly.
webhook_genuine_rejected:
  - Customers pay for their hampers but the orders never confirm, and every webhook in Stripe shows a 400.
  - Paddle's notifications all fail with "invalid signature" even though the secret is right.
  - Since we moved hosts, all incoming texts are refused with a 403.
  - Sign-ups from people with umlauts in their names never reach our database.
  - No one has been upgraded since the last release, and Stripe says our endpoint is failing.
  - After we rolled the webhook secret, genuine events were rejected for a day.
  - Resend lists every delivery to us as failed, so we get no bounce data.
  - Real payments are turned away by our signature check.
webhook_event_dropped:
  - Parents who cancelled still get the monthly activity pack.
  - Refunded buyers can still stream the film.
  - We keep texting customers who replied STOP.
  - Addresses that hard bounced are still on every mailing.
  - People who reported us as spam keep receiving our offers.
  - Members whose renewal payment failed still have full access months later.
  - After a chargeback the order remains marked as paid.
  - Users removed in Clerk are still shown in the staff rota.
entitlement_drift:
  - Clubs end up with more coach accounts than their subscription covers.
  - A practice went from 4 to 6 seats and now has 10.
  - When a team downgrades, its seat count goes up.
  - Every renewal gives a garage extra bays that it doesn't pay for.
  - An agency paying for five sites is allowed twenty.
  - The licence count keeps growing each time a customer edits their subscription.
  - Our seat numbers are higher than the quantities in Paddle.
  - After a couple of plan changes, a school has three times the pupil places it bought.
decline_treated_as_paid:
  - Bikes are being unlocked for people whose card was declined.
  - Stripe shows the payment as failed, but the customer got the bouquet.
  - Guests who never complete the bank's 3D Secure check still get a confirmed table.
  - Cards with insufficient funds still top up the account.
  - We mark the invoice paid even when the charge doesn't go through.
  - Some orders that we shipped have incomplete payments in Stripe.
  - A customer's card was refused and she received the tickets anyway.
  - We're giving out parking sessions on failed payments.
unpaid_checkout_fulfilled:
  - People get the sheet music by opening the success page without paying.
  - Customers paying by direct debit get their membership immediately and keep it if the debit fails.
  - We post orders paid by bank transfer before the money has arrived.
  - Someone backed out of checkout, visited the thank-you link and got the bundle.
  - With SEPA the credits are granted while the payment is still processing.
  - Checkouts that Stripe lists as unpaid have been fulfilled.
  - Anyone with the confirmation URL gets a free pass.
  - ACH buyers can download straight away, even when the payment later fails.
retry_without_idempotency_key:
  - When Stripe times out, campers are sometimes charged twice for one pitch.
  - A network glitch led to two refunds for the same pair of shoes.
  - Some customers have two identical charges in Stripe and only one order with us.
  - Our retries created duplicate payouts to hosts.
  - On a slow day a donor's card was billed three times.
  - After a dropped connection the same customer exists twice in Stripe.
  - Riders see the fare taken twice from their bank when the app is lagging.
  - When the provider returns a 500 and we try again, the payment is made two times.
rate_limit_unhandled:
  - When we email all our members, only the first few dozen get it, but the app says everyone did.
  - Large batches of reminders lose messages, and the log mentions 429.
  - In the Christmas rush some sign-ups failed halfway and couldn't be repeated.
  - Texting the whole league at once reaches only some of the players.
  - The provider rate limits our invoice run and the remaining invoices are never created.
  - Big events have guests who never get their invitation; small events are fine.
  - During the ticket launch, several orders were saved without a checkout.
  - Our bulk send reports success although half of it was throttled.
provider_auth_error_swallowed:
  - Since the Resend key was replaced, no booking emails have gone out, yet each is marked as sent.
  - Our Stripe key was revoked and the app went on reporting refunds as successful.
  - With expired Twilio credentials the app still says the code is on its way.
  - Nobody has received an invoice since we rotated keys, and there were no errors.
  - The provider answers 401, but our page tells the customer it worked.
  - A wrong API key in production went unnoticed because every send is logged as OK.
  - After we regenerated the GitHub token, bug reports say submitted but never appear.
  - The waitlist form thanks people, though no mail has left since the old key was deleted.
pagination_truncated:
  - Our member export only ever has 100 people in it.
  - The earnings page leaves out older payments and is well below Stripe's figure.
  - Customers can see only their ten latest invoices.
  - The subscriber count stopped at a hundred although we have far more.
  - The contact sync reports success, but most of the older contacts are missing.
  - Our report is right for small shops and too low for the ones with many orders.
  - Only the newest 30 tickets are pulled in from GitHub.
  - Early customers never show up in the import.
jwt_signature_unverified:
  - A customer read someone else's invoices by changing the id in her token.
  - Our API accepts tokens that were signed with any key.
  - Someone forged a session and got into the admin area.
  - A JWT with no signature is treated as a valid login.
  - A student gave himself the staff role by editing his cookie.
  - A tester generated his own token and saw every patient's notes.
  - You can log in as anyone with a made-up token.
  - Altered session tokens still work.
jwt_claims_unchecked:
  - A token from three months ago still opens the customer portal.
  - Sessions that have expired can still place orders.
  - Tokens from our staging app are accepted in production.
  - A login token for a different site works on ours.
  - A former employee's old token still gets into the API.
  - Our tokens should last five minutes but work forever.
  - A token issued by another Clerk instance is let in.
  - We accept tokens that were meant for another audience.
unrelated:
  - The VAT rate for Germany is out of date.
  - The basket icon shows the wrong number.
  - Our receipts have last year's logo.
  - The booking page takes ages to open.
  - Large pizzas are priced the same as small ones.
  - The reminder text has the wrong opening hours.
  - Customers can't upload a profile picture.
  - The invoice shows the billing address twice.
  - Gift wrap is not offered at checkout.
  - The password field shows what you type.
  - Product names are cut off on mobile.
  - The refund email is addressed to the wrong first name.
  - I'd like a monthly sales chart.
  - The subscription page lists the plans in the wrong order.
  - Postage is charged on digital items.
  - The login screen is not translated.
  - Ticket prices don't include the booking fee.
  - The contact form has no phone field.
  - Our 404 page is blank.
  - The loyalty discount is applied before tax instead of after.
