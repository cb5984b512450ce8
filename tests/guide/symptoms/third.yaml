# Model-written and model-labelled.
webhook_duplicate_side_effect:
  - A gardener ordered one tray of seedlings and our packers got two pick lists for it.
  - Backers of the board game are listed twice on the pledge sheet, each with the same payment.
  - Every so often Stripe sends us an event a second time and the customer's prepaid hours go up again.
  - People tell me they got the "your tickets are ready" mail three times.
  - Our affiliate gets commission twice on a single sale.
  - The takings in our admin are bigger than in Stripe because certain payments were counted more than once.
  - After the first sale of the day, every other purchase is dropped as if we had seen it before.
  - One subscription payment gave a reader two gift subscriptions.
webhook_concurrent_delivery:
  - Very rarely a climber gets two day passes, created at the exact same time. If I resend the event nothing happens.
  - We do store processed event ids, and yet a few orders a week are dispatched twice.
  - During ticket drops some fans end up with duplicate seats; on a quiet day it never happens.
  - The logs show two instances picking up the same payment together, and both email the buyer.
  - A buyer received two licence keys with timestamps 40 milliseconds apart.
  - Occasionally the wallet is credited double, but replaying the webhook afterwards is correctly ignored.
  - If Paddle fires the notification twice in a burst we provision two workspaces; spaced out it is fine.
  - I can't reproduce it, but about once a week somebody's meal plan is added twice.
webhook_lost_on_failure:
  - Our Postgres ran out of connections for a minute and three people who paid in that window have no subscription.
  - While the door-code service was offline, renters paid and never got a code, not even later.
  - A handful of paid photo orders never went to the lab. Each time there is an error in our log, yet Stripe got a 200.
  - When sending the welcome mail fails, the account is never upgraded, and Stripe's retry does nothing.
  - We had a disk problem overnight; those purchases still show as awaiting payment although Paddle says delivered.
  - Sign-ups that happened during our database migration are missing from the users table for good. Clerk shows no failed attempts.
  - One hiccup at the shipping API and that customer's order is silently forgotten.
  - Whenever something goes wrong halfway through handling a payment, it never gets picked up again.
webhook_out_of_order:
  - A few people who cancelled their box are marked active in our system and we keep packing for them. Most cancellations work.
  - A paying member shows as past due with us though her latest payment went through a second after the failed one.
  - Message statuses sometimes run backwards, from delivered to sending.
  - A user corrected her email address, and a minute later our database had the old one again.
  - After two quick plan changes the account is on the middle plan, not the final one.
  - New subscribers sometimes get stuck on incomplete although Stripe has them as active.
  - Our mirror of the issue tracker shows closed tickets as open when they were closed right after being edited.
  - A retried event from an hour earlier put a cancelled customer back on Pro.
webhook_signature_unverified:
  - Our shop sent out three hampers for orders marked paid, and there is no trace of those payments at Stripe.
  - A teenager emailed to say he upgraded himself by sending a request to our /webhook address.
  - We have incoming messages in the app that Twilio never received.
  - Accounts are being created through the Clerk hook for users that do not exist in Clerk.
  - It turns out any POST with the right shape extends a subscription.
  - Somebody is giving themselves store credit with counterfeit payment notifications.
  - Leaving off the signature header gets an event processed all the same.
  - Pro licences have appeared for people Paddle never billed.
webhook_genuine_rejected:
  - Ever since Friday's release no purchase is being fulfilled, and Stripe reports an error for each delivery to us.
  - Our server logs "signature mismatch" for every real Paddle notification.
  - Replies from clients never appear, and Twilio shows error 11200 with a 403 from us.
  - Orders from people with an ñ or é in their address stay unpaid; all the others work.
  - We rotated the endpoint secret with an overlap and payments stopped being recorded during it.
  - Svix says all our Clerk deliveries are failing with 400, so new users have no profile.
  - Customers are paying but we throw away Stripe's messages as not authentic.
  - The webhook passes with the CLI's sample but rejects what Stripe sends in production.
webhook_event_dropped:
  - I gave a customer her money back and her licence key goes on working.
  - People who ended their membership in the spring can still open the gym door.
  - We are still texting folks who told us to stop.
  - Addresses that no longer exist get our newsletter every week, and Resend has warned us about bounces.
  - When a renewal fails the customer just keeps premium indefinitely.
  - We lost a dispute, and the app still counts that order as revenue.
  - Accounts erased in Descope live on in our database.
  - Subscribers who hit the spam button continue to get campaigns from us.
entitlement_drift:
  - A law firm pays for 6 users, yet our app lets them add 14.
  - When a customer goes down from 12 to 9 vehicles, their fleet allowance becomes 21.
  - Teams get a fresh batch of seats on top of the old ones at every billing cycle.
  - The more often an admin fiddles with the quantity, the more licences they have.
  - A salon added one chair to its plan and went from three to seven.
  - Our records give customers a higher seat number than their subscription has.
  - After cutting back their plan, churches still have all the old volunteer accounts plus the new amount.
  - Screens allowed per account keep rising though nobody is paying more.
decline_treated_as_paid:
  - We baked a wedding cake for an order whose card payment had actually been turned down.
  - The till says approved for cards that Stripe lists as declined.
  - Customers who close the bank's verification window still get their order.
  - A lot of our "paid" bookings are Incomplete in the Stripe dashboard.
  - A prepaid card with nothing on it bought a month of storage.
  - The charge doesn't succeed but the parcel label is printed anyway.
  - Drivers can start charging their car even when the payment is refused.
  - We email the e-ticket no matter what the card issuer answered.
unpaid_checkout_fulfilled:
  - Sharing the page you see after paying lets your friends get the pattern too, without buying it.
  - German customers paying by SEPA get the software at once, and a week later some of those payments fail.
  - A visitor opened checkout, pressed back, changed the URL to the success one and was enrolled.
  - We are sending out wine while the bank payment is still pending.
  - Going to the thank-you URL by hand adds the credits.
  - People complete checkout with a method that takes days to settle, and we treat it as money in the bank.
  - Memberships are activated for checkout sessions that are still open.
  - Konbini customers get their game key before they pay at the store.
retry_without_idempotency_key:
  - A guest was charged the deposit two times when our connection to Stripe was playing up.
  - On bad network days Stripe has more payments than we have orders.
  - Our worker retried after a timeout and the freelancer was paid double.
  - Parents are seeing the lunch fee on their bank statement twice.
  - When Twilio is slow to answer, we send the same text again and patients get it twice.
  - A 502 from GitHub made our bot open the same issue three times.
  - One return, two refunds, both made by our server within seconds.
  - Some shoppers pay for their basket twice when the checkout request hangs.
rate_limit_unhandled:
  - Our Monday digest goes to 800 people but only about 100 receive it, and the job finishes without complaint.
  - The migration script gets cut off by Stripe for going too fast and leaves customers half set up.
  - When a whole school signs up in the same minute, some pupils have an account with us but can't log in.
  - Sending one invitation works; sending sixty drops most of them.
  - We get "rate limit exceeded" in the logs and those receipts are never sent.
  - At the end of the month, when all the invoices go out together, a chunk of them are marked sent but aren't.
  - After our TV spot, a wave of orders came in and several were saved with no Stripe customer.
  - Snow-day texts reach the first families on the list and not the rest.
provider_auth_error_swallowed:
  - A colleague revoked the old Resend key, and for ten days the booking page kept promising a confirmation email that never came.
  - Our Twilio password was changed; the app still puts a tick beside each reminder though none leave.
  - We deployed with an empty API key and everything looked fine, but not a single invoice was created.
  - The provider replies "invalid API key" and our function returns success anyway.
  - Since the security team cycled our secrets, cancellations say done here and nothing happens at Stripe.
  - The GitHub token expired and the feedback widget still thanks people, though no issues get filed.
  - Every email is shown as sent in our admin, and Resend's log has only 401s.
  - We only found out that our credentials had stopped working when a customer rang; the app never showed an error.
pagination_truncated:
  - The donor wall has exactly 100 names and we have had over 400 donors.
  - A client with three years of invoices can only download the last few.
  - Our churn report ignores anybody who subscribed a long time ago.
  - The price picker is missing most of our prices; it has ten.
  - Stripe says 1,240 active subscriptions and our dashboard says 100.
  - The sync finishes happily but brings across just the newest contacts.
  - Payout totals come out too small for sellers with lots of transactions.
  - Users past the first batch that Clerk returns never get imported.
jwt_signature_unverified:
  - A pupil changed one field in her token and became a teacher.
  - Our API takes a JWT that I signed on my laptop with the word secret.
  - You can put any user id in the session cookie and see that person's orders.
  - The security review found that we never verify the token, we only parse it.
  - Tokens with the signature stripped off are let through.
  - Someone wrote their own Supabase token with role admin and it worked.
  - A hacker read other patients' records using a token Clerk never issued.
  - Switching the algorithm in the token header bypasses our login.
jwt_claims_unchecked:
  - A token I saved in Postman in the summer still works.
  - People who sign in to our sister company's app can use that token here.
  - Logins that ought to have timed out hours ago keep working.
  - A session from the test environment is good enough for the live API.
  - Somebody found an old token in a browser history and got into the account.
  - The API doesn't care which site a token was created for.
  - Clerk says the session expired, and our backend goes on accepting it.
  - A token dated next week is accepted today.
unrelated:
  - The receipt shows the wrong company address.
  - Our emails land in the promotions tab.
  - The seat map is drawn upside down.
  - Customers want to pay with PayPal.
  - The coupon field rejects lower-case codes.
  - The order list shows two scrollbars.
  - Phone numbers with spaces can't be saved.
  - The annual plan is priced at twelve times the monthly instead of ten.
  - Users are logged out every five minutes.
  - The confirmation email has a broken link.
  - Invoice numbers skip from 99 to 101.
  - The trial lasts 7 days but the site says 14.
  - The calendar starts the week on Sunday.
  - Profile photos are not showing.
  - The total in the basket doesn't update when I remove an item.
  - Our webhook handler is hard to read and needs refactoring.
