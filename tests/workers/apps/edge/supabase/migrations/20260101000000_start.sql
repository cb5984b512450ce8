\restrict abc
SET transaction_timeout = 0;
CREATE EXTENSION IF NOT EXISTS "pg_graphql" WITH SCHEMA "graphql";
CREATE EXTENSION IF NOT EXISTS pg_cron;
CREATE EXTENSION IF NOT EXISTS "uuid-ossp" WITH SCHEMA extensions;

CREATE TABLE profiles (id uuid PRIMARY KEY REFERENCES auth.users ON DELETE CASCADE, name text, taste vector(3));
CREATE FUNCTION make_profile() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN INSERT INTO public.profiles (id, name) VALUES (NEW.id, NEW.raw_user_meta_data ->> 'name'); RETURN NEW; END $$;
CREATE TRIGGER on_sign_up AFTER INSERT ON auth.users FOR EACH ROW EXECUTE FUNCTION make_profile();
ALTER TABLE profiles ENABLE ROW LEVEL SECURITY;
CREATE POLICY "Their own" ON profiles FOR SELECT USING (auth.uid() = id);

CREATE TABLE teams (id int PRIMARY KEY, name text UNIQUE, seats int NOT NULL DEFAULT 1, extra jsonb, tags text[]);
CREATE TABLE players (id int PRIMARY KEY, team_id int REFERENCES teams, token uuid DEFAULT uuid_generate_v4());
REVOKE ALL ON teams FROM anon;
GRANT SELECT, MAINTAIN ON teams TO anon;
INSERT INTO teams VALUES (1, 'red, dark', 5, '{"plan": "pro"}', '{a,b}'), (2, 'blue', 8, NULL, NULL);
INSERT INTO players VALUES (1, 1), (2, 1);

CREATE FUNCTION add(a int, b int DEFAULT 1) RETURNS int LANGUAGE sql AS $$ SELECT a + b $$;
CREATE FUNCTION larger(than int) RETURNS SETOF teams LANGUAGE sql AS $$ SELECT * FROM teams WHERE seats > than $$;
CREATE FUNCTION refuse() RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'no'; END $$;

INSERT INTO storage.buckets (id, name, public) VALUES ('avatars', 'avatars', true);
ALTER PUBLICATION supabase_realtime ADD TABLE teams;
SELECT cron.schedule('nightly', '0 0 * * *', $$ SELECT net.http_post(url := 'https://example.com') $$);
SELECT pg_catalog.set_config('search_path', '', false);
\unrestrict abc

insert into storage.buckets (id, name, public, file_size_limit, allowed_mime_types)
values ('papers', 'papers', false, 100, '{text/*}');
create policy own_folder on storage.objects for all to authenticated
    using (bucket_id = 'papers' and (storage.foldername(name))[1] = auth.uid()::text);
