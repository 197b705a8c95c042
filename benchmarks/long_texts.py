"""Show that the time to add and to search grows in step with a text's length, however odd the text."""

from benchmarks.timing import empty_database, print_header, print_row, server, timed
from vsmemory import VectorStoreRetrieverMemory
from vsmemory.limits import MESSAGE_CHARACTERS, QUERY_CHARACTERS

UNITS = {
    "words": "word ",
    "one letter": "a",
    "one Chinese character": "猫",
    "digits": "1",
    "punctuation": "!?.",
    "full stops": ". ",
    "spaces": " ",
    "lines": "a\n",
    "apostrophes": "a'",
    "combining marks": "\u0316\u0301",
    "joined emoji": "👨\u200d",
    "flags": "🇨",
}


def main() -> None:
    print_header("ms", "Add a tenth of the limit", "Add the limit", "Search a tenth", "Search the limit")
    with (
        server(None) as url,
        empty_database(url) as database,
        VectorStoreRetrieverMemory(database, background_indexing=False) as memory,
    ):
        memory.add("searched", "a word", user_id="ann")
        memory.flush()
        for name, unit in UNITS.items():
            text = "x" + unit * MESSAGE_CHARACTERS
            adds = [timed(memory.add, name, text[: MESSAGE_CHARACTERS // part])[0] for part in (10, 1)]
            queries = [text[: QUERY_CHARACTERS // part] for part in (10, 1)]
            print_row(
                name, *adds, *(timed(lambda query: memory.search(query, user_id="ann"), one)[0] for one in queries)
            )


if __name__ == "__main__":
    main()
