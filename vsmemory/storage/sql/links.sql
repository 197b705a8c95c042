-- name: touch
SELECT {schema}.touch(%(owner)s, 0);

-- name: mark_linked
UPDATE {schema}.owners SET linked = version WHERE owner = %(owner)s;

-- name: link
INSERT INTO {schema}.links
VALUES (%(owner)s, %(key)s, %(relation)s, %(source_conversation)s, %(source_message)s, %(target_conversation)s, %(target_message)s)
ON CONFLICT DO NOTHING RETURNING key;

-- name: unlink
DELETE FROM {schema}.links WHERE owner = %(owner)s AND key = %(key)s RETURNING key;

-- name: links
SELECT source_conversation, source_message, relation, target_conversation, target_message
FROM {schema}.links WHERE owner = %(owner)s ORDER BY 1, 2, 3, 4, 5;
