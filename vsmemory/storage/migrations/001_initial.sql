-- Every key starts with the owner: a hash of the namespace and the user (or the lone conversation).
-- That is the isolation, and the column that Citus shards by.

-- The embedding models that the store has had. The highest number is the active one.
CREATE TABLE {schema}.models (
    number   integer PRIMARY KEY,
    name     text NOT NULL,
    probe    real[] NOT NULL,  -- its vector for a fixed sentence
    borders  jsonb NOT NULL    -- by language, the cosine between related and unrelated, and the spread of unrelated ones
);

-- Every change locks its owner's row and takes a new version, so readers can ask for what is new.
CREATE TABLE {schema}.owners (
    owner     uuid PRIMARY KEY,
    version   bigint NOT NULL,
    removed   bigint NOT NULL DEFAULT 0,  -- the last version that removed passages
    linked    bigint NOT NULL DEFAULT 0,  -- the last version that changed links
    last_seq  bigint NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE {schema}.conversations (
    owner      uuid NOT NULL,
    id         text COLLATE "C" NOT NULL,
    namespace  text COLLATE "C" NOT NULL,
    user_id    text COLLATE "C",
    title      text,
    PRIMARY KEY (owner, id)
);
CREATE INDEX conversations_by_namespace ON {schema}.conversations (namespace, owner);

-- A conversation's summary is the message with the empty id.
CREATE TABLE {schema}.messages (
    owner            uuid NOT NULL,
    seq              bigint NOT NULL,       -- order of arrival within the owner
    created_at       timestamptz NOT NULL,
    written_at       timestamptz NOT NULL,  -- when the write that last changed it began
    covers           bigint,                -- for a summary, the last seq that it stands for
    conversation_id  text COLLATE "C" NOT NULL,
    id               text COLLATE "C" NOT NULL,
    role             text NOT NULL CHECK (role IN ('user', 'assistant', 'summary')),
    name             text,
    content          text NOT NULL,
    tags             jsonb NOT NULL,
    metadata         jsonb NOT NULL,
    PRIMARY KEY (owner, seq),
    UNIQUE (owner, conversation_id, id),
    FOREIGN KEY (owner, conversation_id) REFERENCES {schema}.conversations ON DELETE CASCADE
);
CREATE INDEX messages_in_order ON {schema}.messages (conversation_id, owner, created_at, seq);

-- A passage whose model is below the active one awaits its vector. That is the whole queue.
CREATE TABLE {schema}.passages (
    owner        uuid NOT NULL,
    seq          bigint NOT NULL,
    version      bigint NOT NULL,
    fingerprint  bigint NOT NULL,            -- of the whole message's words
    part         integer NOT NULL,
    start        integer NOT NULL,           -- in characters of the message
    stop         integer NOT NULL,
    traits       integer NOT NULL,
    model        integer NOT NULL DEFAULT 0, -- 0: never embedded; -1: the model rejected it
    terms        text NOT NULL,              -- separated by spaces
    embedding    {pgvector}.halfvec,
    tokens       bytea,                      -- one bit per dimension of each token's vector
    PRIMARY KEY (owner, seq, part),
    FOREIGN KEY (owner, seq) REFERENCES {schema}.messages ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);  -- a search then finds a passage's tokens in its row
ALTER TABLE {schema}.passages ALTER embedding SET STORAGE MAIN, ALTER tokens SET STORAGE EXTERNAL;
CREATE INDEX passages_by_version ON {schema}.passages (owner, version);
CREATE INDEX passages_by_model ON {schema}.passages (model, owner);

-- Each end is a message, or a whole conversation where its message is NULL.
CREATE TABLE {schema}.links (
    owner                uuid NOT NULL,
    key                  uuid NOT NULL,
    relation             text NOT NULL,
    source_conversation  text COLLATE "C" NOT NULL,
    source_message       text COLLATE "C",
    target_conversation  text COLLATE "C" NOT NULL,
    target_message       text COLLATE "C",
    PRIMARY KEY (owner, key),
    FOREIGN KEY (owner, source_conversation) REFERENCES {schema}.conversations ON DELETE CASCADE,
    FOREIGN KEY (owner, target_conversation) REFERENCES {schema}.conversations ON DELETE CASCADE,
    FOREIGN KEY (owner, source_conversation, source_message)
        REFERENCES {schema}.messages (owner, conversation_id, id) ON DELETE CASCADE,
    FOREIGN KEY (owner, target_conversation, target_message)
        REFERENCES {schema}.messages (owner, conversation_id, id) ON DELETE CASCADE
);
CREATE INDEX links_by_source ON {schema}.links (owner, source_conversation, source_message);
CREATE INDEX links_by_target ON {schema}.links (owner, target_conversation, target_message);

-- What was deleted and when, as hashes. A write that began earlier is dropped.
CREATE TABLE {schema}.tombstones (
    owner       uuid NOT NULL,
    key         uuid NOT NULL,
    deleted_at  timestamptz NOT NULL,
    PRIMARY KEY (owner, key)
);
CREATE TABLE {schema}.namespace_tombstones (
    key         uuid PRIMARY KEY,
    deleted_at  timestamptz NOT NULL
);

-- The messages as langchain-postgres reads them, each with the vector of its first passage.
CREATE VIEW {schema}.documents AS
SELECT m.owner || ':' || m.seq AS langchain_id, m.content, p.embedding, m.metadata::json AS langchain_metadata,
       c.namespace, c.user_id, m.conversation_id, m.id AS message_id, m.role AS type,
       to_char(m.created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"') AS "timestamp"
FROM {schema}.messages m
JOIN {schema}.conversations c ON (c.owner, c.id) = (m.owner, m.conversation_id)
JOIN {schema}.passages p ON (p.owner, p.seq, p.part) = (m.owner, m.seq, 0)
WHERE m.id <> '' AND p.model = (SELECT max(number) FROM {schema}.models);

-- Lock an owner, give it a new version and reserve seqs. Versions follow the clock, so that a store
-- restored from a backup doesn't use one twice.
CREATE FUNCTION {schema}.touch(_owner uuid, _seqs integer) RETURNS {schema}.owners LANGUAGE plpgsql AS $$
DECLARE
    _now bigint := extract(epoch FROM clock_timestamp()) * 1000000;
    _row {schema}.owners;
BEGIN
    INSERT INTO {schema}.owners AS o (owner, version, removed, last_seq) VALUES (_owner, _now, _now, _seqs)
    ON CONFLICT (owner) DO UPDATE SET version = greatest(o.version + 1, _now), last_seq = o.last_seq + _seqs
    RETURNING * INTO _row;
    RETURN _row;
END $$;

-- Add or edit the messages of one conversation, and return how many changed and how many a tombstone dropped.
CREATE FUNCTION {schema}.save(_owner uuid, _write jsonb) RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    _conversation text := _write ->> 'conversation_id';
    _begun timestamptz := _write ->> 'begun_at';
    _count integer := jsonb_array_length(_write -> 'messages');
    _state {schema}.owners := {schema}.touch(_owner, _count);
    _seq bigint := _state.last_seq - _count;
    _changed integer := 0;
    _dropped integer := 0;
    _new record;
    _old record;
    _passage record;
BEGIN
    PERFORM FROM {schema}.namespace_tombstones WHERE key = (_write ->> 'namespace_key')::uuid AND deleted_at > _begun;
    IF FOUND THEN RETURN ARRAY[0, _count]; END IF;

    FOR _new IN
        SELECT * FROM jsonb_to_recordset(_write -> 'messages') AS m(
            id text, role text, name text, content text, "timestamp" timestamptz, tags jsonb, metadata jsonb,
            fingerprint bigint, passages jsonb, tombstone_keys uuid[])
    LOOP
        _seq := _seq + 1;
        PERFORM FROM {schema}.tombstones WHERE owner = _owner AND key = ANY (_new.tombstone_keys) AND deleted_at > _begun;
        _dropped := _dropped + FOUND::integer;
        CONTINUE WHEN FOUND;

        SELECT * INTO _old FROM {schema}.messages WHERE owner = _owner AND conversation_id = _conversation AND id = _new.id;
        IF NOT FOUND THEN
            IF _changed = 0 THEN
                INSERT INTO {schema}.conversations (owner, id, namespace, user_id)
                VALUES (_owner, _conversation, _write ->> 'namespace', _write ->> 'user_id') ON CONFLICT DO NOTHING;
            END IF;
            INSERT INTO {schema}.messages (owner, seq, created_at, written_at, conversation_id, id, role, name, content, tags, metadata)
            VALUES (_owner, _seq, _new.timestamp, _begun, _conversation, _new.id, _new.role, _new.name, _new.content, _new.tags, _new.metadata);
            _changed := _changed + 1;
        ELSE
            CONTINUE WHEN _old.written_at > _begun;  -- a late replay must not undo a newer edit
            UPDATE {schema}.messages
            SET written_at = _begun, role = _new.role, name = _new.name, content = _new.content, tags = _new.tags, metadata = _new.metadata
            WHERE owner = _owner AND seq = _old.seq;
            IF (_old.role, _old.name, _old.content) IS NOT DISTINCT FROM (_new.role, _new.name, _new.content) THEN
                _changed := _changed + ((_old.tags, _old.metadata) <> (_new.tags, _new.metadata))::integer;
                CONTINUE;
            END IF;
            _changed := _changed + 1;
            DELETE FROM {schema}.passages WHERE owner = _owner AND seq = _old.seq;
            DELETE FROM {schema}.messages WHERE owner = _owner AND conversation_id = _conversation AND id = ''  -- its summary
              AND covers >= _old.seq AND seq <> _old.seq;
            UPDATE {schema}.owners SET removed = version WHERE owner = _owner;
        END IF;

        FOR _passage IN
            SELECT * FROM jsonb_to_recordset(_new.passages) AS p(part integer, start integer, stop integer, traits integer, terms text)
        LOOP
            INSERT INTO {schema}.passages (owner, seq, version, fingerprint, part, start, stop, traits, terms)
            VALUES (_owner, coalesce(_old.seq, _seq), _state.version, _new.fingerprint,
                    _passage.part, _passage.start, _passage.stop, _passage.traits, _passage.terms);
        END LOOP;
    END LOOP;

    IF _write ->> 'title' IS NOT NULL THEN
        UPDATE {schema}.conversations SET title = _write ->> 'title' WHERE owner = _owner AND id = _conversation;
    END IF;
    RETURN ARRAY[_changed, _dropped];
END $$;

-- Replace a conversation's summary, unless a message was removed or edited after version _seen.
CREATE FUNCTION {schema}.save_summary(_owner uuid, _write jsonb, _through text, _seen bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    _conversation text := _write ->> 'conversation_id';
    _state {schema}.owners := {schema}.touch(_owner, 0);
    _last record;
BEGIN
    SELECT seq, created_at INTO _last FROM {schema}.messages WHERE owner = _owner AND conversation_id = _conversation AND id = _through;
    IF NOT FOUND OR _state.removed > _seen THEN RETURN false; END IF;
    PERFORM {schema}.save(_owner, _write);
    UPDATE {schema}.messages SET covers = _last.seq, created_at = _last.created_at
    WHERE owner = _owner AND conversation_id = _conversation AND id = '';
    RETURN FOUND;
END $$;

-- Delete some messages, a conversation (_ids is NULL) or all of an owner (_conversation is NULL too),
-- with the summaries made from them. Return how many messages went.
CREATE FUNCTION {schema}.remove(_owner uuid, _conversation text, _ids text[], _tombstones uuid[], _at timestamptz)
RETURNS integer LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    _key uuid;
    _count integer;
    _first bigint;
BEGIN
    PERFORM {schema}.touch(_owner, 0);
    FOREACH _key IN ARRAY _tombstones LOOP
        INSERT INTO {schema}.tombstones AS t VALUES (_owner, _key, _at)
        ON CONFLICT (owner, key) DO UPDATE SET deleted_at = greatest(t.deleted_at, _at);
    END LOOP;

    WITH gone AS (
        DELETE FROM {schema}.messages
        WHERE owner = _owner AND id <> ''
          AND (_conversation IS NULL OR conversation_id = _conversation) AND (_ids IS NULL OR id = ANY (_ids))
        RETURNING seq
    ) SELECT count(*), min(seq) INTO _count, _first FROM gone;
    IF _count = 0 THEN RETURN 0; END IF;

    DELETE FROM {schema}.messages
    WHERE owner = _owner AND (_conversation IS NULL OR conversation_id = _conversation) AND id = '' AND covers >= _first;
    DELETE FROM {schema}.conversations c
    WHERE owner = _owner AND (_conversation IS NULL OR id = _conversation)
      AND NOT EXISTS (SELECT FROM {schema}.messages m WHERE m.owner = _owner AND m.conversation_id = c.id);
    UPDATE {schema}.owners SET removed = version, linked = version WHERE owner = _owner;
    RETURN _count;
END $$;

-- Give passages their vectors, and return how many took them. One that changed meanwhile is left alone.
CREATE FUNCTION {schema}.save_vectors(_owner uuid, _passages jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    _state {schema}.owners := {schema}.touch(_owner, 0);
    _count integer := 0;
    _new record;
BEGIN
    FOR _new IN
        SELECT * FROM jsonb_to_recordset(_passages) AS p(
            seq bigint, part integer, version bigint, model integer, terms text, embedding {pgvector}.halfvec, tokens bytea)
    LOOP
        UPDATE {schema}.passages
        SET version = _state.version, model = _new.model, terms = coalesce(_new.terms, terms), embedding = _new.embedding, tokens = _new.tokens
        WHERE owner = _owner AND seq = _new.seq AND part = _new.part AND version + 0 = _new.version;  -- + 0: find it by its key
        _count := _count + FOUND::integer;
    END LOOP;
    RETURN _count;
END $$;
