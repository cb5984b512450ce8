-- What a Supabase database holds before a project's first migration.

DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'anon', 'authenticated', 'service_role', 'authenticator', 'dashboard_user',
        'supabase_admin', 'supabase_auth_admin', 'supabase_storage_admin'
    ] LOOP
        IF to_regrole(name) IS NULL THEN EXECUTE format('CREATE ROLE %I', name); END IF;
    END LOOP;
    EXECUTE format('ALTER DATABASE %I SET search_path = public, extensions', current_database());
END $$;
ALTER ROLE service_role BYPASSRLS;

CREATE SCHEMA auth;
CREATE SCHEMA cron;
CREATE SCHEMA extensions;
CREATE SCHEMA graphql;
CREATE SCHEMA net;
CREATE SCHEMA realtime;
CREATE SCHEMA storage;
CREATE SCHEMA supabase_functions;
CREATE SCHEMA vault;
CREATE EXTENSION pgcrypto SCHEMA extensions;
CREATE EXTENSION "uuid-ossp" SCHEMA extensions;
CREATE PUBLICATION supabase_realtime;

GRANT USAGE ON SCHEMA public, auth, extensions, net, storage TO anon, authenticated, service_role;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated, service_role;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON SEQUENCES TO anon, authenticated, service_role;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO anon, authenticated, service_role;

CREATE TABLE auth.users (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    instance_id uuid,
    aud text DEFAULT 'authenticated',
    role text DEFAULT 'authenticated',
    email text UNIQUE,
    phone text,
    encrypted_password text,
    email_confirmed_at timestamptz,
    phone_confirmed_at timestamptz,
    confirmed_at timestamptz GENERATED ALWAYS AS (least(email_confirmed_at, phone_confirmed_at)) STORED,
    invited_at timestamptz,
    confirmation_token text,
    confirmation_sent_at timestamptz,
    recovery_token text,
    recovery_sent_at timestamptz,
    email_change text,
    email_change_token_new text,
    last_sign_in_at timestamptz,
    raw_app_meta_data jsonb DEFAULT '{}',
    raw_user_meta_data jsonb DEFAULT '{}',
    is_super_admin boolean,
    is_anonymous boolean DEFAULT false,
    banned_until timestamptz,
    created_at timestamptz DEFAULT now(),
    updated_at timestamptz DEFAULT now(),
    deleted_at timestamptz
);
CREATE TABLE auth.identities (
    id uuid DEFAULT gen_random_uuid(), user_id uuid, provider text, provider_id text, identity_data jsonb,
    last_sign_in_at timestamptz, created_at timestamptz, updated_at timestamptz
);

CREATE FUNCTION auth.jwt() RETURNS jsonb LANGUAGE sql STABLE
    AS $$ SELECT nullif(current_setting('request.jwt.claims', true), '')::jsonb $$;
CREATE FUNCTION auth.uid() RETURNS uuid LANGUAGE sql STABLE AS $$ SELECT (auth.jwt() ->> 'sub')::uuid $$;
CREATE FUNCTION auth.role() RETURNS text LANGUAGE sql STABLE AS $$ SELECT auth.jwt() ->> 'role' $$;
CREATE FUNCTION auth.email() RETURNS text LANGUAGE sql STABLE AS $$ SELECT auth.jwt() ->> 'email' $$;

-- The rest exists so that migrations which name it apply. No job runs and no request is sent.

CREATE TABLE storage.buckets (
    id text PRIMARY KEY, name text, owner uuid, public boolean DEFAULT false, avif_autodetection boolean,
    file_size_limit bigint, allowed_mime_types text[], created_at timestamptz, updated_at timestamptz
);
CREATE TABLE storage.objects (
    id uuid PRIMARY KEY, bucket_id text, name text, owner uuid, owner_id text, metadata jsonb, user_metadata jsonb,
    path_tokens text[], created_at timestamptz, updated_at timestamptz, UNIQUE (bucket_id, name)
);
ALTER TABLE storage.objects ENABLE ROW LEVEL SECURITY;
GRANT ALL ON storage.buckets, storage.objects TO anon, authenticated, service_role;
CREATE FUNCTION storage.foldername(name text) RETURNS text[] LANGUAGE sql
    AS $$ SELECT string_to_array(regexp_replace(name, '/?[^/]*$', ''), '/') $$;
CREATE FUNCTION storage.filename(name text) RETURNS text LANGUAGE sql AS $$ SELECT substring(name FROM '[^/]*$') $$;
CREATE FUNCTION storage.extension(name text) RETURNS text LANGUAGE sql AS $$ SELECT substring(name FROM '[^.]*$') $$;

CREATE TABLE realtime.messages (id uuid, topic text, extension text, event text, payload jsonb, private boolean);
CREATE FUNCTION realtime.topic() RETURNS text LANGUAGE sql AS $$ SELECT NULL::text $$;

CREATE TABLE cron.job (jobid bigserial PRIMARY KEY, jobname text, schedule text, command text);
CREATE FUNCTION cron.schedule(job_name text, schedule text, command text) RETURNS bigint LANGUAGE sql
    AS $$ INSERT INTO cron.job (jobname, schedule, command) VALUES ($1, $2, $3) RETURNING jobid $$;
CREATE FUNCTION cron.schedule(schedule text, command text) RETURNS bigint LANGUAGE sql
    AS $$ SELECT cron.schedule(NULL, $1, $2) $$;
CREATE FUNCTION cron.unschedule(job_name text) RETURNS boolean LANGUAGE sql
    AS $$ DELETE FROM cron.job WHERE jobname = $1; SELECT true $$;
CREATE FUNCTION cron.unschedule(job_id bigint) RETURNS boolean LANGUAGE sql
    AS $$ DELETE FROM cron.job WHERE jobid = $1; SELECT true $$;

CREATE TABLE net.http_request_queue (id bigserial PRIMARY KEY, method text, url text, body jsonb);
CREATE FUNCTION net.http_post(
    url text, body jsonb DEFAULT '{}', params jsonb DEFAULT '{}', headers jsonb DEFAULT '{}',
    timeout_milliseconds integer DEFAULT 0
) RETURNS bigint LANGUAGE sql SECURITY DEFINER
    AS $$ INSERT INTO net.http_request_queue (method, url, body) VALUES ('POST', $1, $2) RETURNING id $$;
CREATE FUNCTION net.http_get(
    url text, params jsonb DEFAULT '{}', headers jsonb DEFAULT '{}', timeout_milliseconds integer DEFAULT 0
) RETURNS bigint LANGUAGE sql SECURITY DEFINER
    AS $$ INSERT INTO net.http_request_queue (method, url) VALUES ('GET', $1) RETURNING id $$;
CREATE FUNCTION supabase_functions.http_request() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM net.http_post(TG_ARGV[0], to_jsonb(NEW)); RETURN NEW; END $$;

CREATE TABLE vault.secrets (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text, description text, secret text);
CREATE VIEW vault.decrypted_secrets AS SELECT *, secret AS decrypted_secret FROM vault.secrets;
CREATE FUNCTION vault.create_secret(new_secret text, new_name text DEFAULT NULL, new_description text DEFAULT '')
    RETURNS uuid LANGUAGE sql
    AS $$ INSERT INTO vault.secrets (secret, name, description) VALUES ($1, $2, $3) RETURNING id $$;
