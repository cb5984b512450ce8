workflows:
  - id: issue_lifecycle
    name: Open, discuss and close an issue
    description: Each step reaches the app as a webhook.
    steps:
      - &repo
        name: create_repo
        call: POST /user/repos
        body: {name: "shop-${run}"}
        save: {name: name}
      - &issue
        name: open_issue
        call: POST /repos/${owner}/${name}/issues
        body: {title: The export fails, labels: [bug]}
        expect: {status: 201, body: {state: open, labels.0.name: bug}}
        save: {number: number}
      - name: comment
        call: POST /repos/${owner}/${name}/issues/${number}/comments
        body: {body: Fixed in the next release.}
      - name: close_issue
        call: PATCH /repos/${owner}/${name}/issues/${number}
        body: {state: closed}
        expect: {body: {state: closed, state_reason: completed, comments: 1}}
      - name: list_open_issues
        call: GET /repos/${owner}/${name}/issues
        expect: {body: {length: 0}}
      - name: verify_events
        events: [issues.opened, issue_comment.created, issues.closed]

  - id: pull_request
    name: Open and merge a pull request
    description: Branch, open a pull request, review it and merge it.
    steps:
      - *repo
      - name: get_main
        call: GET /repos/${owner}/${name}/git/ref/heads/main
        save: {sha: object.sha}
      - name: create_branch
        call: POST /repos/${owner}/${name}/git/refs
        body: {ref: refs/heads/fix, sha: "${sha}"}
      - name: open_pull_request
        call: POST /repos/${owner}/${name}/pulls
        body: {title: Fix the export, head: fix, base: main}
        save: {number: number}
      - name: review
        call: POST /repos/${owner}/${name}/pulls/${number}/reviews
        body: {event: COMMENT, body: Ready.}
      - name: merge
        call: PUT /repos/${owner}/${name}/pulls/${number}/merge
        expect: {body: {merged: true}}
      - name: get_pull_request
        call: GET /repos/${owner}/${name}/pulls/${number}
        expect: {body: {state: closed, merged: true}}
      - name: verify_events
        events: [pull_request.opened, pull_request_review.submitted, pull_request.closed]

  - id: triage_issue
    name: Triage an issue
    description: Label and assign an issue, then find it by its label.
    steps:
      - *repo
      - *issue
      - name: add_label
        call: POST /repos/${owner}/${name}/issues/${number}/labels
        body: {labels: [urgent]}
        expect: {body: {length: 2}}
      - name: assign
        call: POST /repos/${owner}/${name}/issues/${number}/assignees
        body: {assignees: ["${owner}"]}
      - name: list_urgent_issues
        call: GET /repos/${owner}/${name}/issues
        query: {labels: urgent}
        expect: {body: {length: 1, 0.assignee.login: "${owner}"}}
      - name: verify_events
        events: [issues.labeled, issues.labeled, issues.assigned]

  - id: repository_lifecycle
    name: Create, archive and delete a repository
    description: An archived repository refuses writes, and a deleted one is gone.
    steps:
      - *repo
      - name: archive
        call: PATCH /repos/${owner}/${name}
        body: {archived: true}
      - <<: *issue
        expect: {status: 403}
        save: {}
      - name: delete
        call: DELETE /repos/${owner}/${name}
        expect: {status: 204}
      - name: get_deleted_repo
        call: GET /repos/${owner}/${name}
        expect: {status: 404}
