# The words by which `guide` and `coach` choose a provider and a workflow. Earlier entries win.
names:
  agentmail: agent ?mail
  # These two are also everyday words.
  resend: (?<!hit )(?<!press )(?<!click )(?<!i )(?<!we )resend(?! (it|them|one|an?|the|that)\b)
  surge: (?<!a )(?<!traffic )surge(?! (of|in)\b)
providers:
  stripe: pa(y|ys|id|ying|yments?)|charg\w+|checkout|cards?|subscri\w+|refund\w*|invoices?|billing|purchas\w+|bought|seats?
  paddle: merchant of record|pa(y|ys|id|ying|yments?)|checkout|subscri\w+|refund\w*|billing|purchas\w+|bought|seats?
  twilio: sms|texts?|texting|phones?
  surge: sms|texts?|texting|phones?
  resend: e-?mail\w*|mail\w*|newsletters?|bounc\w+
  agentmail: inbox\w*|e-?mail\w*|mail\w*
  clerk: auth|authentication|log[ -]?ins?|sign[ -]?(in|up)s?|sessions?|jwts?
  descope: auth|authentication|log[ -]?ins?|sign[ -]?(in|up)s?|sessions?|jwts?|otp|magic links?
  github: repos?|repositor\w+|pull requests?
workflows:
  failed_renewal: (failed|failing) renewals?|renewals? fail\w*|past.due|dunning
  change_seats: seats?|quantit\w+|licen[sc]es?|upgrad\w+|downgrad\w+
  refund_payment: refund\w*
  refund_transaction: refund\w*
  subscription_lifecycle: subscri\w+|recurring|seats?|plans?|memberships?|cancel\w*|renew\w*
  subscriptions_canceled: subscri\w+|recurring|plans?|memberships?|cancel\w*|renew\w*
  save_card: sav\w+ (\w+ )?cards?|on file|charge (\w+ )?later
  checkout: success (page|url)|payment links?|bank debit|sepa|ach
  accept_payment: payments?|charg\w+|cards?
  create_transaction: payments?|checkout|one.time
  bounced_email: bounc\w+|spam|complain\w+
  bounced_message: bounc\w+|spam|complain\w+
  idempotent_send: idempoten\w+
  schedule_email: schedul\w+
  manage_contacts: contacts?|audiences?
  receive_and_reply: receiv\w+|repl\w+|inbound
  inbox_lifecycle: creat\w+ (an )?inbox\w*
  opt_out: stop|opt\w*[ -]out|unsubscrib\w+
  verify_phone: verif\w+|otp|codes?|2fa
  undelivered_sms: undelivered|bounc\w+
  failed_sms: undelivered|bounc\w+
  send_email: send\w*|receipts?
  send_message: send\w*
  send_sms: send\w*|reminders?
  organization_membership: organi[sz]ations?|teams?|members?
  tenant_roles: tenants?|roles?
  session_lifecycle: sessions?|tokens?|jwts?
  session_refresh: sessions?|tokens?|jwts?
  user_lifecycle: delet\w+|profiles?|sync\w*
  user_signup: sign[ -]?ups?|regist\w+
  otp_signup: sign[ -]?ups?|otp
  pull_request: pull requests?|prs?|merg\w+
  triage_issue: triage|labels?
  issue_lifecycle: issues?
  repository_lifecycle: repos?|repositor\w+
# What a class's usual workflow is about, for a text that says nothing more.
classes:
  entitlement_drift: seats
  unpaid_checkout_fulfilled: checkout
  webhook_event_dropped: cancelled, bounced, deleted
  webhook_out_of_order: subscription, profile
  jwt_signature_unverified: session
  jwt_claims_unchecked: session
