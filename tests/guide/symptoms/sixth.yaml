# Model-written and model-labelled.
webhook_duplicate_side_effect:
- Stripe delivered the same webhook twice and we fulfilled the order twice.
- Paddle sent one notification two times and we shipped two boxes.
- When the webhook is retried the payout to the seller is made again.
- The same event came twice and the customer was credited twice.
- Stripe sent the same webhook twice, so the buyer has two licences.
webhook_concurrent_delivery:
- Two copies of an event that land at the same moment are both handled.
- When the same webhook comes twice simultaneously, both get through the duplicate check.
request_races_webhook:
- New users see 'user not found' on the dashboard for the first few seconds after signing up.
- The first page after registration is a 404, and a refresh fixes it.
- Onboarding fails because the profile row isn't there yet when the redirect lands.
- Someone who has only just signed up gets an error creating their first project, but it works a minute later.
- The app redirects to the dashboard before the user.created webhook has arrived, so there is no account.
- Brand new members are told their profile doesn't exist until they reload.
- If you are quick after creating an account, the API says unknown user.
- Our API answers 404 for a valid session when Clerk's webhook is slow.
- Fresh sign-ups get an empty error page, which goes away by itself.
webhook_handler_crashes:
- Every real webhook fails with the same error, so people who subscribe stay on the free tier.
- The subscription webhook fails with "Invalid time value" each time, and plan changes never arrive.
- After a one-off payment the webhook crashes, so nothing is recorded and no receipt goes out.
- The Stripe webhook returns 500 when the customer has no billing address.
- Our Clerk endpoint throws a TypeError for people who sign up with only a phone number.
- Since we upgraded the SDK the webhook dies with KeyError current_period_end.
- Paddle shows 500s from our notification handler for customers we have no record of.
- The webhook crashes with 'Invalid time value' and the subscription is never saved.
- After a payment the handler blows up with an internal server error, so no confirmation goes out.
- Every invoice.paid gives a 500, cannot read properties of undefined.
- Users without a last name are never synced; the webhook log shows an exception.
- The checkout webhook answers 500 and the order is never marked paid.
- Stripe keeps retrying because our handler throws when shipping details are null.
- The endpoint errors with a 500 for events about subscriptions made in the dashboard.
- Payments go through, but the webhook crashes and nobody is upgraded.
valid_request_fails:
- Clicking Subscribe gives a 500 instead of taking me to Checkout.
- The billing portal button throws an error for everyone.
- Buying without a promo code fails with something went wrong.
- POST /checkout crashes when the optional phone is left out.
- Cancelling from the account page returns an internal server error.
- Nobody can start a checkout, the API just errors.
- The upgrade endpoint throws for users who have never paid before.
- Signing up returns a 500 when we create the Stripe customer.
- Placing an order gives an error page and no payment form opens.
provider_call_malformed:
- Stripe answers 'Received unknown parameter' when we create the session.
- 'Checkout fails with: You may only specify one of these parameters: allow_promotion_codes, discounts.'
- 'We get InvalidRequestError: Invalid integer 19.99 when creating the payment.'
- Paddle rejects our transaction call as a bad request.
- Resend refuses our send with a validation error about a missing field.
- 'Missing required param: success_url, says Stripe, and the customer sees an error.'
- Stripe complains that we passed an empty string for customer.
- Twilio says the request is invalid because a parameter is missing.
app_fails_to_start:
- The server crashes at boot with an AttributeError in the billing module.
- The backend won't start since the Stripe settings were renamed.
- 'The container is in a crash loop: cannot find module ./stripe.'
- The app dies on startup because the Resend client is created without a key.
- Our API fails to start with an ImportError.
- The service never comes up after the last merge, it throws while loading the payments code.
- Uvicorn exits immediately with a NameError.
access_outlives_payment:
- Subscribers who pause keep streaming for free.
- People put their membership on hold, pay nothing and still book classes.
- A paused subscription still counts as premium.
- We stop billing when someone pauses, but their API key goes on working.
- The account page says cancelled but they can still download everything.
- Paused customers continue to receive the weekly box.
- Status shows expired, yet the paid features are still unlocked.
- Freezing a membership stops the payments and not the access.
access_not_restored:
- A member cancelled, subscribed again a month later, and is still on the free plan.
- After a failed payment is retried successfully the account stays suspended.
- People who resume their subscription remain locked out.
- He fixed his card and paid the overdue invoice, but we still show the paywall.
- Returning customers pay again and never get their access back.
- Once an account has gone past due it never becomes active again, even after paying.
- Resubscribing takes the money and leaves the workspace disabled.
- Customers who cancel for the end of the period lose access immediately.
- She undid her cancellation and we still treat her as cancelled.
- The late payment went through, and the service is still blocked.
trial_not_granted:
- People who start a trial are still shown the paywall.
- Trial users don't get the Pro features.
- Starting the 14-day trial does nothing, the account stays on free.
- Subscriptions in status trialing are treated as unpaid.
- During the free trial nobody can use what they signed up to try.
- Our trial sign-ups are locked out until the first invoice is paid.
- A checkout with a trial never unlocks the app.
old_subscription_ends_new:
- She upgraded with a new subscription, and when the old one expired we put her on free.
- Cancelling the previous plan wipes out the current one.
- A customer with two subscriptions ended one and lost access altogether.
- When the old monthly subscription is deleted, yearly customers are downgraded.
- People who switch plans lose Pro at the end of their old billing period although they pay for the new one.
- The cancellation of an earlier subscription revokes the access that the new subscription gave.
- Ending a duplicate subscription in Stripe locks the paying customer out.
payment_not_fulfilled:
- Customers pay and the order stays pending, though Stripe shows the webhook as 200.
- The payment succeeds but no credits are added.
- People who use a 100% coupon never get the course.
- Renewals are paid but the monthly credits are not topped up.
- I bought Pro and I'm still on the free plan.
- Guest checkouts are charged and never receive their download.
- The subscription is active in Paddle, but the app never unlocks it.
- Bank debits that clear a few days later never turn into an enrolment.
- Stripe has the money, and the balance in our app hasn't moved.
- Those who buy the yearly plan pay and get nothing. Monthly works.
- After checkout the user's plan is not updated.
- New sign-ups in Clerk never show up in our database.
- Paid invoices are ignored, so nobody's account is extended.
purchase_counted_twice:
- Every new subscriber gets 200 credits in the first month instead of 100.
- Both checkout.session.completed and invoice.paid add the tokens, so the first payment counts double.
- Signing up for the plan always grants twice the allowance. Renewals are right.
- Changing the quantity mid-month refills the whole monthly allowance.
- The first invoice is recorded two times, once from each event.
- Each new member's first month is extended by sixty days rather than thirty.
- All first payments give double minutes, with one charge in Stripe.
- A proration invoice is treated like a renewal and hands out another month of credits.
amount_mismatch:
- Our site said 1,500 yen and her card was charged 150,000. Orders in euros are fine.
- A buyer in Seoul was charged ₩3,000,000 for a ₩30,000 ticket, though our page says he paid 30,000.
- The cart shows $19.99 but Stripe charges $1,999.
- Customers are charged a hundred times the price.
- We charge 49 cents instead of 49 dollars.
- The order total is 54.00 and the payment is for 49.00, the shipping is left out.
- The checkout page asks for a different amount than our basket shows.
- The quote says 120 euros but the card is only charged 1.20.
- The summary shows the price for three, but Stripe only takes the price of one.
- Yen prices are charged 100x too high.
partial_refund_taken_as_whole:
- We refunded the shipping and the whole order was marked refunded.
- A partial refund revokes the licence entirely.
- Refunding five dollars of a course takes all access away.
- Any refund, however small, cancels the booking.
- After a goodwill refund of part of the price the customer lost all their credits.
- Refunding one item of three sets the entire order to refunded.
duplicate_subscription:
- A customer who upgraded is being billed for both subscriptions.
- Going through checkout a second time creates another subscription beside the first.
- People end up with two active subscriptions and pay twice every month.
- Switching plans leaves the old subscription running, so they pay for both plans.
- An existing subscriber can subscribe again and gets a duplicate subscription.
- Some users have several subscriptions in Stripe for one account.
- He is charged for Basic and Pro each month since he upgraded.
billing_outlives_cancellation:
- I closed my account and you keep charging me.
- Cancelling in the app sets the plan to free, but Stripe goes on billing.
- Deleted users are still being invoiced every month.
- The cancel button doesn't cancel the subscription at Paddle.
- People who removed their workspace continue to be debited.
- After deleting a team its subscription stays active in Stripe.
- She cancelled on our site in March and was charged again in April.
failure_misreported:
- When Stripe is down we tell customers their card was declined.
- During the Twilio outage people were told their phone number is invalid.
- Timeouts at the payment provider are shown as 'card not accepted'.
- A provider error is blamed on the customer's details.
- Any Stripe failure comes back as a 402, as if the card were bad.
deploy_breaks_stored_data:
- After the migration every existing subscriber dropped to the free plan.
- The new column was never backfilled, so old customers lost access.
- Accounts made before the release crash the new code, new ones are fine.
- The deploy fails because the unique index hits duplicate rows.
deploy_repeats_events:
- Events that were processed before the release were handled again afterwards.
- We changed the dedupe key, and retries from before the deploy were credited a second time.
- Right after the deploy old events were no longer recognised as already handled.
webhook_genuine_rejected:
- Accounts made in Clerk are never synced to our database.
- New Stripe subscriptions do not show up in our subscriptions table.
- Users who register through Descope never land in the members table.
- Paddle has the customers, but they are never saved in my db.
- Profiles are not created in our backend when someone joins with Clerk.
duplicate_customer:
- Each checkout creates a new Stripe customer for the same person.
- We have duplicate customers in Stripe, one for every time they clicked Subscribe.
- Members are listed twice in Stripe, and the portal opens the one with no invoices.
- The same email has two customers in Paddle.
- The billing portal is empty because the subscription is on a second customer.
- Stripe customers get duplicated when somebody goes back and tries again.
- Returning buyers show up several times in the Stripe dashboard.
trial_repeated:
  - People cancel on the last day of the trial, sign up again and get a new trial.
  - The same account has had four free trials and has never paid.
  - A returning customer is given another 14 days free although the trial is once per customer.
  - Checkout offers the trial again to someone who already used it.
  - You can restart the free trial for ever by cancelling and resubscribing.
