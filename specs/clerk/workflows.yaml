workflows:
  - id: user_signup
    name: Sign a user up
    description: Create a user, find them by address, and see the address refused a second time.
    steps:
      - &user
        name: create_user
        call: POST /v1/users
        body: {email_address: ["${email}"], first_name: Sam, last_name: Rivera, password: correct-horse-battery}
        expect: {body: {email_addresses.0.email_address: "${email}"}}
        save: {user: id}
      - name: find_user
        call: GET /v1/users
        query: {email_address: "${email}"}
        expect: {body: {length: 1, 0.id: "${user}"}}
      - name: sign_up_again
        call: POST /v1/users
        body: {email_address: ["${email}"]}
        expect: {status: 422, body: {errors.0.code: form_identifier_exists}}
      - name: verify_events
        events: [user.created]

  - id: session_lifecycle
    name: Start and revoke a session
    description: Mint a session token, revoke the session, and see that it gives no more.
    steps:
      - *user
      - name: create_session
        call: POST /v1/sessions
        body: {user_id: "${user}"}
        expect: {body: {status: active}}
        save: {session: id}
      - name: create_token
        call: POST /v1/sessions/${session}/tokens
        expect: {body: {object: token}}
      - name: get_keys
        call: GET /v1/jwks
        expect: {body: {keys.0.alg: RS256}}
      - name: revoke_session
        call: POST /v1/sessions/${session}/revoke
        expect: {body: {status: revoked}}
      - name: create_token_again
        call: POST /v1/sessions/${session}/tokens
        expect: {status: 401}
      - name: verify_events
        events: [session.created, session.revoked]

  - id: user_lifecycle
    name: Update, ban and delete a user
    description: Each change reaches the app as a webhook.
    steps:
      - *user
      - name: set_metadata
        call: PATCH /v1/users/${user}/metadata
        body: {public_metadata: {plan: pro}}
        expect: {body: {public_metadata.plan: pro}}
      - name: ban
        call: POST /v1/users/${user}/ban
        expect: {body: {banned: true}}
      - name: delete
        call: DELETE /v1/users/${user}
        expect: {body: {deleted: true}}
      - name: get_deleted_user
        call: GET /v1/users/${user}
        expect: {status: 404}
      - name: verify_events
        events: [user.created, user.updated, user.updated, user.deleted]

  - id: organization_membership
    name: Manage an organization's members
    description: Create an organization, add a member and promote them.
    steps:
      - *user
      - name: create_organization
        call: POST /v1/organizations
        body: {name: Acme}
        save: {organization: id}
      - name: add_member
        call: POST /v1/organizations/${organization}/memberships
        body: {user_id: "${user}", role: "org:member"}
      - name: promote
        call: PATCH /v1/organizations/${organization}/memberships/${user}
        body: {role: "org:admin"}
      - name: list_members
        call: GET /v1/organizations/${organization}/memberships
        expect: {body: {total_count: 1, data.0.role: "org:admin"}}
      - name: verify_events
        events: [organization.created, organizationMembership.created, organizationMembership.updated]
