-- name: save
SELECT {schema}.save(%(owner)s, %(write)s::jsonb);

-- name: save_summary
SELECT {schema}.save_summary(%(owner)s, %(write)s::jsonb, %(through)s, %(seen)s);

-- name: remove
SELECT {schema}.remove(%(owner)s, %(conversation)s, %(ids)s::text[], %(tombstones)s::uuid[], %(at)s);

-- name: bury_namespace
INSERT INTO {schema}.namespace_tombstones AS t VALUES (%(key)s, %(at)s)
ON CONFLICT (key) DO UPDATE SET deleted_at = greatest(t.deleted_at, excluded.deleted_at);

-- name: tombstones
SELECT key, deleted_at FROM {schema}.tombstones WHERE owner = %(owner)s AND key = ANY (%(keys)s::uuid[])
UNION ALL SELECT key, deleted_at FROM {schema}.namespace_tombstones WHERE key = %(namespace)s;

-- name: messages
SELECT conversation_id, id, role, content, created_at, name, tags, metadata
FROM {schema}.messages
WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id <> ''
ORDER BY created_at, seq;

-- name: messages_by_id
SELECT conversation_id, id, role, content, created_at, name, tags, metadata
FROM {schema}.messages
WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id = ANY (%(ids)s::text[])
ORDER BY created_at, seq;

-- name: messages_after
-- A page of a conversation in order of arrival, which an import can repeat.
SELECT seq, conversation_id, id, role, content, created_at, name, tags, metadata
FROM {schema}.messages
WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id <> '' AND seq > %(after)s
ORDER BY seq LIMIT %(limit)s;

-- name: recent
-- Newest first.
SELECT conversation_id, id, role, content, created_at, name, tags, metadata
FROM {schema}.messages
WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id <> ''
ORDER BY created_at DESC, seq DESC LIMIT %(limit)s;

-- name: around
-- Without a message to start from, the end of the conversation.
WITH centre AS (
    SELECT created_at, seq FROM {schema}.messages WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id = %(id)s
    UNION ALL SELECT 'infinity', 0 WHERE %(id)s::text IS NULL
), spoken AS NOT MATERIALIZED (
    SELECT * FROM {schema}.messages WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id <> ''
)
SELECT m.conversation_id, m.id, m.role, m.content, m.created_at, m.name, m.tags, m.metadata
FROM centre c, LATERAL (
    (SELECT * FROM spoken WHERE (created_at, seq) < (c.created_at, c.seq) ORDER BY created_at DESC, seq DESC LIMIT %(before)s)
    UNION ALL
    (SELECT * FROM spoken WHERE (created_at, seq) >= (c.created_at, c.seq) ORDER BY created_at, seq LIMIT %(after)s + 1)
) m
ORDER BY m.created_at, m.seq;

-- name: tagged
-- Newest first.
SELECT conversation_id, id, role, content, created_at, name, tags, metadata
FROM {schema}.messages
WHERE owner = %(owner)s AND (%(conversation)s::text IS NULL OR conversation_id = %(conversation)s) AND tags ? %(tag)s
ORDER BY created_at DESC, seq DESC;

-- name: set_tags
UPDATE {schema}.messages SET tags = %(tags)s::jsonb, written_at = greatest(written_at, %(at)s)
WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id = %(id)s RETURNING seq;

-- name: summary
SELECT s.content, m.id
FROM {schema}.messages s JOIN {schema}.messages m ON (m.owner, m.seq) = (s.owner, s.covers)
WHERE s.owner = %(owner)s AND s.conversation_id = %(conversation)s AND s.id = '';

-- name: unsummarized
SELECT conversation_id, id, role, content, created_at, name, tags, metadata
FROM {schema}.messages
WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id <> '' AND seq > coalesce(
    (SELECT covers FROM {schema}.messages WHERE owner = %(owner)s AND conversation_id = %(conversation)s AND id = ''), 0)
ORDER BY seq;

-- name: conversations
-- Most recently active first.
SELECT c.id, c.title, count(*), min(m.created_at), max(m.created_at)
FROM {schema}.conversations c JOIN {schema}.messages m ON (m.owner, m.conversation_id) = (c.owner, c.id)
WHERE c.owner = %(owner)s AND m.id <> ''
GROUP BY c.id, c.title ORDER BY max(m.created_at) DESC, c.id;

-- name: owners
-- A page of a namespace's owners.
SELECT owner, min(user_id), min(id)
FROM {schema}.conversations
WHERE namespace = %(namespace)s AND owner > %(after)s
GROUP BY owner ORDER BY owner LIMIT %(limit)s;

-- name: expired
SELECT conversation_id, array_agg(id)
FROM (
    SELECT conversation_id, id, created_at, row_number() OVER (ORDER BY created_at DESC, seq DESC) AS place
    FROM {schema}.messages WHERE owner = %(owner)s AND id <> ''
) m
WHERE created_at < %(before)s::timestamptz OR place > %(keep)s::bigint
GROUP BY conversation_id;

-- name: count_messages
SELECT count(DISTINCT c.owner), count(*), coalesce(sum(c.messages), 0)::bigint
FROM (
    SELECT c.owner, count(*) AS messages
    FROM {schema}.conversations c JOIN {schema}.messages m ON (m.owner, m.conversation_id) = (c.owner, c.id)
    WHERE c.namespace = %(namespace)s AND m.id <> '' GROUP BY c.owner, c.id
) c;
