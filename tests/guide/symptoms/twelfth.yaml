# Model-written and model-labelled. Each shares a word with a narrow class or form, and is about another fault.
provider_auth_error_swallowed:
- "It says a verification code is on its way to my phone, and nothing ever comes."
- "The login page reports the code as sent, yet no text or email arrives for anybody."
- "Members are told to check their inbox for the six digits, but the mail never goes out and we see no error."
- "Our one-time codes stopped arriving after we changed the key, and the app still answers that they were sent."
- "I asked for a new passcode three times. Each time it said sent, and I got none."
- "The OTP endpoint returns 200 although Twilio refused to send the code."
- "The sign-in code never reaches me, though the screen says it has been emailed."
- "We show 'PIN sent' when the provider has turned the message down."
- "The newsletter screen says it went to everyone, and nobody got it since the key was revoked."
- "My reply is marked as sent with its photo, but the customer never received anything."
retry_without_idempotency_key:
- "After a timeout I get two texts with two different codes for one request."
- "When the mail service is slow, the same sign-in code arrives twice."
- "The mailing timed out, we pressed retry, and everyone on the list got it a second time."
rate_limit_unhandled:
- "When many people ask for a login code at once, some get an error and no code."
- "The big mailing stops part of the way with too many requests, and the rest get nothing."
valid_request_fails:
- "I type in the right code from the text and get a server error."
- "Entering the correct one-time code gives a 500, so nobody can sign in."
provider_call_malformed:
- "Asking for a verification code fails for everyone, and the provider says a parameter is invalid."
webhook_duplicate_side_effect:
- "Buyers get two confirmation emails."
- "Members get two receipts for one payment."
- "Some customers get two tickets."
- "People get two welcome messages."
- "Two receipts go out for each order."
- "Customers get two parcels for one order."
- "Donors get two thank-you notes."
- "We send two receipts."
- "One payment gave the buyer two different voucher codes, and both work."
- "A customer texted one photo and it shows up twice on the ticket."
- "The same incoming email is filed twice, with its whole body each time."
webhook_signature_unverified:
- "Anyone can post a made-up incoming text to our number's address and it is taken as real."
webhook_event_dropped:
- "People text STOP and keep getting our messages."
- "I text back the word to confirm my booking, but I get no answer and the reminders go on."
- "Addresses that bounced are still on the list and get every mailing."
payment_not_fulfilled:
- "I paid and never got my licence code."
unrelated:
  - "The annual plan is given the monthly plan's quota."
  - "Pro accounts get the Starter plan's limits."
  - "Yearly subscribers are limited to the same number of projects as monthly ones, though the pricing page promises more."
  - "The Team plan gets a limit of five boards where it should be fifty."
  - "The monthly plan gets the yearly plan's storage allowance."
  - "Our plan table has the limits for Basic and Plus swapped."
  - "The free plan's upload limit applies to the Business plan too."
  - "The yearly plan is missing the export feature that the monthly plan has."
  - "The monthly usage limit is checked with less-than instead of less-or-equal, so the last credit can't be used."
  - "Student plans should get three seats and they get one; the number in our settings is wrong."
  - "The yearly plan shows the monthly plan's name on the account page."
  - "Gold members get the Silver discount on workshops."
