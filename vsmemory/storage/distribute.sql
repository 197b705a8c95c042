-- One transaction, which changes nothing on a store that is sharded already.
SELECT pg_advisory_xact_lock({lock});  -- two at once would deadlock in Citus
SET LOCAL citus.multi_shard_modify_mode = sequential;

DO $$
DECLARE
    _name text;
    _function regprocedure;
BEGIN
    IF EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = format('%I.owners', {name})::regclass AND partmethod = 'h') THEN
        RETURN;
    END IF;

    -- Small, and read by every turn: each worker gets a copy.
    FOREACH _name IN ARRAY ARRAY['models', 'namespace_tombstones'] LOOP
        PERFORM create_reference_table(format('%I.%I', {name}, _name));
    END LOOP;

    PERFORM create_distributed_table(format('%I.owners', {name}), 'owner');
    FOREACH _name IN ARRAY ARRAY['conversations', 'messages', 'passages', 'links', 'tombstones'] LOOP
        PERFORM create_distributed_table(format('%I.%I', {name}, _name), 'owner', colocate_with => format('%I.owners', {name}));
    END LOOP;

    -- A call then runs whole on the owner's worker.
    FOR _function IN SELECT oid FROM pg_proc WHERE pronamespace = quote_ident({name})::regnamespace LOOP
        PERFORM create_distributed_function(_function, '$1', colocate_with => format('%I.owners', {name}));
    END LOOP;
END $$;

-- The coordinator's own copies would outlive `forget`.
SELECT truncate_local_data_after_distributing_table(format('%I.%I', {name}, name))
FROM unnest(ARRAY['owners', 'conversations', 'tombstones']) AS name;
