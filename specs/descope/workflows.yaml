workflows:
  - id: otp_signup
    name: Sign up with a one-time code
    description: Send a code by mail, read it, and exchange it for a session.
    steps:
      - name: send_code
        call: POST /v1/auth/otp/signup-in/email
        body: {loginId: "${email}"}
      - name: read_code
        sent: ${email}
        save: {code: code}
      - name: verify_code
        call: POST /v1/auth/otp/verify/email
        body: {loginId: "${email}", code: "${code}"}
        expect: {body: {firstSeen: true, user.verifiedEmail: true}}
      - name: reuse_code
        call: POST /v1/auth/otp/verify/email
        body: {loginId: "${email}", code: "${code}"}
        expect: {status: 401}
      - name: verify_events
        events: [UserCreated, LoginSucceed]

  - id: session_refresh
    name: Refresh a session and sign out
    description: A refresh token gives new sessions until its user signs out.
    steps:
      - name: sign_up
        call: POST /v1/auth/password/signup
        body: {loginId: "${email}", password: correct-horse-battery}
        save: {refresh: refreshJwt}
      - &refresh
        name: refresh
        call: POST /v1/auth/refresh
        headers: {Authorization: "Bearer ${account_id}:${refresh}"}
      - <<: *refresh
        name: sign_out
        call: POST /v1/auth/logout
      - <<: *refresh
        name: refresh_again
        expect: {status: 401}

  - id: user_lifecycle
    name: Create, disable and delete a user
    description: Manage a user with the management key.
    steps:
      - &user
        name: create_user
        call: POST /v1/mgmt/user/create
        body: {loginId: "${email}", email: "${email}", displayName: Sam Rivera}
        expect: {body: {user.status: invited}}
      - name: disable
        call: POST /v1/mgmt/user/update/status
        body: {loginId: "${email}", status: disabled}
      - name: load_user
        call: GET /v1/mgmt/user
        query: {loginId: "${email}"}
        expect: {body: {user.status: disabled}}
      - name: delete
        call: POST /v1/mgmt/user/delete
        body: {loginId: "${email}"}
      - name: verify_events
        events: [UserCreated, UserModified, UserDeleted]

  - id: tenant_roles
    name: Give a user a role in a tenant
    description: Create a tenant, add a user with a role, and find them by it.
    steps:
      - *user
      - name: create_tenant
        call: POST /v1/mgmt/tenant/create
        body: {name: "Acme ${run}"}
        save: {tenant: id}
      - name: add_to_tenant
        call: POST /v1/mgmt/user/update/tenant/add
        body: {loginId: "${email}", tenantId: "${tenant}"}
      - name: add_role
        call: POST /v2/mgmt/user/update/role/add
        body: {loginId: "${email}", tenantId: "${tenant}", roleNames: [Tenant Admin]}
      - name: search
        call: POST /v2/mgmt/user/search
        body: {tenantIds: ["${tenant}"]}
        expect: {body: {users.length: 1, users.0.userTenants.0.roleNames: [Tenant Admin]}}
