-- Twinproof's view into the app's Postgres: a journal of changed rows, and a tally of write statements that can
-- fail or be slow. Sequences hold the tally and those ranges, because no rollback undoes them.
DROP SCHEMA IF EXISTS twinproof CASCADE;
CREATE SCHEMA twinproof;
CREATE UNLOGGED TABLE twinproof.journal (relation oid, old text, new text);
CREATE SEQUENCE twinproof.writes MINVALUE 0;
CREATE SEQUENCE twinproof.first_failing MINVALUE 0;
CREATE SEQUENCE twinproof.last_failing MINVALUE 0;
CREATE SEQUENCE twinproof.last_slow MINVALUE 0;
SELECT nextval('twinproof.writes');

-- An entry for no relation says that everything must be read again.
CREATE FUNCTION twinproof.note_row() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET timezone = 'UTC' AS $$
BEGIN
    INSERT INTO twinproof.journal
    VALUES (CASE WHEN TG_OP != 'TRUNCATE' THEN TG_ARGV[0]::oid END, to_json(OLD)::text, to_json(NEW)::text);
    RETURN NULL;
END $$;

CREATE FUNCTION twinproof.note_schema() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF current_setting('twinproof.own', true) IS DISTINCT FROM 'on' THEN
        INSERT INTO twinproof.journal DEFAULT VALUES;
    END IF;
END $$;
CREATE EVENT TRIGGER twinproof ON ddl_command_end EXECUTE FUNCTION twinproof.note_schema();

CREATE FUNCTION twinproof.count_write() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    sent text := extract(epoch FROM statement_timestamp());
    began timestamptz := clock_timestamp();
    place bigint;
BEGIN
    -- An upsert, or a call of a function, comes here several times and is one statement.
    IF current_setting('twinproof.own', true) = 'on' OR current_setting('twinproof.counted', true) = sent THEN
        RETURN NULL;
    END IF;
    PERFORM set_config('twinproof.counted', sent, false);
    place := nextval('twinproof.writes');
    IF place BETWEEN (SELECT last_value FROM twinproof.first_failing) AND (SELECT last_value FROM twinproof.last_failing)
    THEN
        RAISE EXCEPTION 'could not write to the database' USING ERRCODE = 'io_error';
    END IF;
    -- A sleep would pass for an app that is at rest.
    WHILE place <= (SELECT last_value FROM twinproof.last_slow) AND clock_timestamp() < began + interval '25 ms' LOOP
    END LOOP;
    RETURN NULL;
END $$;
