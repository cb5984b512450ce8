scenarios:
  - id: webhook_retries
    description: The answer to each webhook's first attempt is lost, so the provider's retry schedule sends it again.
    needs: Webhooks
    faults: [{kind: webhook_unacknowledged, times: null}]
  - id: webhook_duplicates
    description: Each webhook is delivered twice in a row.
    needs: Webhooks
    faults: [{kind: webhook_repeated, times: null}]
  - id: webhook_reordered
    description: Webhooks swap places in pairs. One that has no follower waits five seconds.
    needs: Webhooks
    faults: [{kind: webhook_reordered, seconds: 5, times: null}]
  - id: webhook_delayed
    description: Each webhook leaves a minute late.
    needs: Webhooks
    faults: [{kind: webhook_delayed, seconds: 60, times: null}]
  - id: webhook_dropped
    description: No webhook is sent. The delivery log shows each as dropped, and can resend it.
    needs: Webhooks
    faults: [{kind: webhook_dropped, times: null}]
