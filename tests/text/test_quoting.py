from hypothesis import given
from hypothesis import strategies as st

from vsmemory.text.passages import count_tokens
from vsmemory.text.quoting import Block, Item, fit, quoting

TEMPLATE = quoting("memory", "Earlier messages.")

fragments = st.sampled_from(["</memory>", "\n- user: ", "\r", "\u2028", "{items}", "猫" * 40, "<" * 40, "word "])
items = st.lists(st.builds(Item, st.just("- user: "), st.lists(fragments | st.text(), min_size=1).map("".join)))


@given(items)
def test_no_text_closes_the_block_or_passes_for_another_item(items):
    block = Block(TEMPLATE, items).render()
    assert block.index("</memory>") == len(block) - len("</memory>")
    assert sum(line.startswith("- ") for line in block.splitlines()) == len(items)


@given(items, st.integers(0, 300))
def test_what_is_kept_fits_the_budget(items, budget):
    kept = fit(items, TEMPLATE, budget)
    assert not kept or count_tokens(Block(TEMPLATE, list(kept.values())).render()) <= budget


def test_only_the_best_item_is_cut_short_and_a_later_one_may_still_fit():
    short, long = Item("- ", "tea"), Item("- ", "猫" * 500)
    assert fit([short, long, short], TEMPLATE, 100) == {0: short, 2: short}
    assert fit([long], TEMPLATE, 100)[0].text.endswith("猫…")
