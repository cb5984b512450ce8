-- For a server without pgvector: enough of it that an app's own migrations can make their tables. A vector is kept
-- as its text, and has no distance.
CREATE TYPE public.vector;
CREATE FUNCTION public.vector_in(cstring) RETURNS public.vector LANGUAGE internal IMMUTABLE STRICT AS 'textin';
CREATE FUNCTION public.vector_out(public.vector) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
CREATE TYPE public.vector (INPUT = public.vector_in, OUTPUT = public.vector_out, TYPMOD_IN = bittypmodin, LIKE = text);
INSERT INTO pg_extension (oid, extname, extowner, extnamespace, extrelocatable, extversion)
VALUES ('public.vector'::regtype, 'vector', 'postgres'::regrole, 'public'::regnamespace, false, '0.8.0');
