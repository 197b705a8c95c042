from tests.transfer.samples import chatgpt, openai, texts, write


def test_a_first_import_makes_a_store_in_the_folder_and_says_what_it_skipped(run, tmp_path):
    write(tmp_path / "conversations.json", [chatgpt(), "junk"])

    status, out, err = run("import", "conversations.json", "--user", "ann")

    assert status == 0 and out.startswith("Added 2 messages; 0 unchanged, 5 skipped.\n")
    assert "1  not on the current branch" in out and "conversations.json, record 2" in err
    assert run("status", "--json").json["pending_vectors"] == 0


def test_an_export_is_the_same_on_standard_output_as_in_a_file_and_imports_elsewhere(run, memory, tmp_path):
    assert run("export", "--user", "ann", "-o", "ann.jsonl") == (0, "", "Exported 2 messages.\n")
    assert run("export", "--user", "ann").out == (tmp_path / "ann.jsonl").read_text()

    assert run("import", "ann.jsonl", "--namespace", "copy", "--no-wait", "--json").json["added"] == 2
    assert memory.in_namespace("copy").get("pets", user_id="ann") == memory.get("pets", user_id="ann")
    assert memory.pending_vectors() == 6


def test_a_table_is_imported_from_a_url(run, memory, sql, schema, database_url):
    sql(f"CREATE TABLE {schema}.vector_store (id integer, content text, metadata json)")
    sql(f"""INSERT INTO {schema}.vector_store VALUES (1, 'Hi', '{{"conversationId": "c", "messageType": "USER"}}')""")

    assert run("import", database_url, "--table", f"{schema}.vector_store", "--no-wait").status == 0
    assert texts(memory, "c") == ["Hi"]


def test_a_terminal_gets_progress_bars(run, memory, as_terminal, tmp_path):
    err = run("import", str(write(tmp_path / "chats.json", [chatgpt()]))).err
    assert "Importing" in err and "Indexing" in err and "100%" in err


def test_after_ctrl_c_the_same_command_finishes_the_import(run, interrupt, memory, tmp_path):
    said = [f"Note {number}" for number in range(3000)]
    command = ["import", str(write(tmp_path / "log.jsonl", openai(*said))), "--conversation", "c"]
    interrupt(command, once=lambda: memory.around("c"))

    assert run(*command, "--no-wait", "--json").json["unchanged"] > 0
    assert texts(memory, "c") == said
