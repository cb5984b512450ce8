title: A wrong one-time code is accepted
invariant: >-
  A request that takes the code which a customer was sent does nothing with another code.
symptom: >-
  A mistyped code from the text message signs people in anyway, and any six digits seem to work.
cause: >-
  The app takes the provider's answer for a pass without reading its status, or never compares the code.
fix: >-
  Go on only if the check's status is `approved`, or the code equals the one that was stored for that person.
cues:
  - [13, 'codes?|otp|passcode|digits|pin', 'any|wrong|incorrect|mistyped|random|made up|invalid', 'works?|accept\w*|anyway|verified|signed in|logged in|let\w* ~ in', '!coupon|promo\w*|discount|voucher|gift|token|jwt']
