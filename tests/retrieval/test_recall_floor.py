from statistics import mean

from benchmarks.datasets import everyday, off_topic
from benchmarks.recall import recalls, silence


def test_everyday_facts_are_recalled_and_off_topic_questions_are_not(memory):
    histories = list(everyday())[::3]
    for history in histories:
        memory.add(history.name, history.messages)
    memory.flush()

    assert mean(at_5 for at_5, _ in recalls(memory, histories)) >= 0.82
    assert silence(memory, histories, [question for group in off_topic().values() for question in group]) >= 0.85
