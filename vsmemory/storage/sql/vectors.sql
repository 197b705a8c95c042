-- name: active_model
SELECT number, name, probe, borders FROM {schema}.models ORDER BY number DESC LIMIT 1;

-- name: active_number
SELECT coalesce(max(number), 1) FROM {schema}.models;

-- name: add_model
INSERT INTO {schema}.models VALUES (%(number)s, %(name)s, %(probe)s::real[], %(borders)s::jsonb) ON CONFLICT DO NOTHING;

-- name: next_pending_owner
-- Owners take turns, so that one import doesn't hold up everyone else's vectors.
SELECT owner FROM {schema}.passages WHERE model = %(model)s AND owner > %(after)s ORDER BY owner LIMIT 1;

-- name: claim_owner
-- Blocks no writer, and ends with the transaction or the process.
SELECT pg_try_advisory_xact_lock(%(lock)s);

-- name: limit_idling
-- A client that is cut off inside a transaction must not keep its locks for hours.
SELECT set_config('idle_in_transaction_session_timeout', %(time)s, true);

-- name: pending_passages
SELECT p.seq, p.part, p.version, m.name, substr(m.content, p.start + 1, p.stop - p.start)
FROM (
    SELECT seq, part, version, start, stop FROM {schema}.passages
    WHERE model = ANY (%(models)s::integer[]) AND owner = %(owner)s ORDER BY model LIMIT %(limit)s
) p, LATERAL (SELECT name, content FROM {schema}.messages WHERE owner = %(owner)s AND seq = p.seq OFFSET 0) m;

-- name: passages_after
SELECT p.seq, p.part, p.version, m.name, substr(m.content, p.start + 1, p.stop - p.start)
FROM {schema}.passages p JOIN {schema}.messages m USING (owner, seq)
WHERE owner = %(owner)s AND (p.seq, p.part) > (%(seq)s, %(part)s)
  AND (%(conversation)s::text IS NULL OR m.conversation_id = %(conversation)s)
ORDER BY p.seq, p.part LIMIT %(limit)s;

-- name: save_vectors
SELECT {schema}.save_vectors(%(owner)s, %(passages)s::jsonb);

-- name: retry_rejected
UPDATE {schema}.passages SET model = 0 WHERE model = -1;

-- name: count_unembedded
-- Pending and rejected passages.
SELECT count(*) FILTER (WHERE model >= 0), count(*) FILTER (WHERE model < 0)
FROM {schema}.passages WHERE model < %(model)s;
