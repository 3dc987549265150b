import pytest
from lexicon.saved import saved

from bigkpca.errors import UserError
from bigkpca.lexicon.events import read_events, read_sentences


def test_events_come_in_order_with_their_empty_sides(tmp_path):
    source = saved(tmp_path, "Cues\tOutcomes\tFrequency\n#a_a#\tnull_pl\t3\n\tb\t1\nc_c\t\t0\n", "events.tab.gz")
    first, second = read_events(source, 2)
    assert (first.cues.to_list(), first.outcomes.to_list()) == ([["#a", "a#"], []], [["null", "pl"], ["b"]])
    assert (second.cues.to_list(), second.outcomes.to_list()) == ([["c", "c"]], [[]])
    assert (first.frequency.tolist(), second.frequency.tolist(), second.lines.tolist()) == ([3, 1], [0], [4])


def test_an_event_without_a_frequency_happens_once(tmp_path):
    (events,) = read_events(saved(tmp_path, "cues\toutcomes\na\tb\n"), 10)
    assert events.frequency.tolist() == [1]


@pytest.mark.parametrize(
    ("content", "message"),
    [("a\tb\nc\td\n", 'no column "cues"')]
    + [(f"cues\toutcomes\tfrequency\na\tb\t{count}\n", ":2: the frequency") for count in ("-1", "0.5", "1e30")],
)
def test_bad_events_are_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        list(read_events(saved(tmp_path, content), 10))


def test_every_line_of_a_text_is_a_sentence(tmp_path):
    batches = list(read_sentences(saved(tmp_path, 'sentence\n\n"Well ,\tno\nyes\n'), 2))
    assert [batch.cues.to_list() for batch in batches] == [[["sentence"], ['"Well', ",", "no"]], [["yes"]]]
    assert batches[0].lines.tolist() == [1, 3]


def test_sentences_may_be_a_tables_column(tmp_path):
    (batch,) = read_sentences(saved(tmp_path, "doc\tTokens\n1\ta b\n2\t\n"), 10, "tokens")
    assert batch.cues.to_list() == [["a", "b"]]
