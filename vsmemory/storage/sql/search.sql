-- name: state
-- An owner's versions and the active model. There is no row for an owner who never wrote.
-- The last column changes with a restore or a failover, which may take the store back in time.
SELECT version, removed, linked, (SELECT max(number) FROM {schema}.models),
       tableoid::bigint + date_part('epoch', pg_postmaster_start_time())
FROM {schema}.owners WHERE owner = %(owner)s;

-- name: changed_passages
-- OFFSET 0 keeps the join a lookup by key, whatever the statistics say of this owner.
SELECT p.seq * 65536 + p.part, p.traits, p.fingerprint, p.model,
       date_part('epoch', m.created_at), m.role, m.name, m.conversation_id, m.id, p.terms, p.embedding
FROM {schema}.passages p, LATERAL (
    SELECT created_at, role, name, conversation_id, id FROM {schema}.messages
    WHERE owner = %(owner)s AND seq = p.seq OFFSET 0
) m
WHERE p.owner = %(owner)s AND p.version > %(since)s LIMIT %(most)s;

-- name: passage_keys
SELECT string_agg(int8send(seq * 65536 + part), '') FROM {schema}.passages WHERE owner = %(owner)s;

-- name: labelled
-- The messages that have all of these tags and this metadata.
SELECT string_agg(int8send(seq), '') FROM {schema}.messages
WHERE owner = %(owner)s AND tags @> %(tags)s::jsonb AND metadata @> %(metadata)s::jsonb;

-- name: passages_by_key
SELECT k.key, p.start, p.stop, p.tokens, p.conversation_id, p.id, p.role, p.content, p.created_at, p.name,
       p.tags::text, p.metadata::text
FROM unnest(%(keys)s::bigint[]) AS k(key), LATERAL (
    SELECT * FROM {schema}.passages JOIN {schema}.messages USING (owner, seq)
    WHERE owner = %(owner)s AND seq = k.key / 65536 AND part = k.key %% 65536 OFFSET 0
) p;
