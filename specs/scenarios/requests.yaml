# The fields of a fault are described in app/twin/faults.py.
scenarios:
  - id: default
    description: Nothing goes wrong.
  - id: payment_declined
    description: Every charge is declined, whichever card it uses.
    needs: Payments
    faults: [{kind: declined, times: null}]
  - id: auth_failure
    description: Every call is refused as if the API key had been revoked.
    faults: [{kind: auth_failure, times: null}]
  - id: rate_limited
    description: Every call gets 429, with Retry-After where the provider sends it.
    faults: [{kind: rate_limited, times: null}]
  - id: rate_limited_briefly
    description: Calls get 429 for two seconds from the next one, and then work again.
    faults: [{kind: rate_limited, seconds: 2}]
  - id: rate_limited_quietly
    description: Every call is rate limited with no Retry-After. GitHub answers 403.
    faults: [{kind: rate_limited_quietly, times: null}]
  - id: forbidden
    description: Every call gets 403, as for a key without the permission or a domain that is not verified.
    faults: [{kind: forbidden, times: null}]
  - id: rejected
    description: The next write is refused for its input, as for a number that can't take texts.
    faults: [{kind: rejected, operation: write}]
  - id: connection_refused
    description: The next call's connection closes before anything is done.
    faults: [{kind: refused}]
  - id: unavailable_once
    description: The next call gets 503 and changes nothing. Any retry works.
    faults: [{kind: unavailable}]
  - id: server_error
    description: Every call gets 500 and changes nothing.
    faults: [{kind: server_error, times: null}]
  - id: server_error_once
    description: The next write gets 500 and changes nothing. A retry works.
    faults: [{kind: server_error, operation: write}]
  - id: slow_responses
    description: Every answer takes three seconds.
    faults: [{kind: delay, seconds: 3, times: null}]
  - id: timeout
    description: The next call hangs for 30 seconds, changes nothing and gets no answer.
    faults: [{kind: timeout, seconds: 30}]
  - id: lost_response
    description: The next write takes effect, but the connection closes before its answer.
    faults: [{kind: lost_response, operation: write}]
  - id: commit_then_error
    description: The next write takes effect, but a gateway answers with a 5xx.
    faults: [{kind: commit_then_error, operation: write}]
