import numpy as np
import pytest
from lexicon.saved import saved

from bigkpca.errors import UserError
from bigkpca.lexicon import text
from bigkpca.lexicon.vectors import read_vectors

GLOVE = 'null 1 -0.5\n.\xa0. 1.234 2\n"bär 3e-2 4\nnull 9 9\n'
WORDS, VALUES = ["null", ". .", '"bär'], np.array([[1, -0.5], [1.234, 2], [0.03, 4]], np.float32)


@pytest.mark.parametrize("block", [12, 1000])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("fasttext.vec.gz", "4 2\n" + GLOVE.replace("\n", " \n")),
        ("windows.txt", "\ufeff4 2\r\n" + GLOVE.replace("\n", "\r\n")),
        ("tabs.txt", GLOVE.replace(" ", "\t")),
        ("bare.tsv", GLOVE.replace(" ", "\t")),
        ("table.tsv", "word\td0\td1\n" + GLOVE.replace(" ", "\t")),
        ("commas.csv", ';0;1\nnull;1;-0,5\n.\xa0.;1,234;2\n"""bär";0,03;4\nnull;9;9\n'),
    ],
)
def test_every_layout_gives_each_words_first_vector(tmp_path, monkeypatch, name, content, block):
    monkeypatch.setattr(text, "BLOCK", block)
    vectors = read_vectors(saved(tmp_path, content, name))
    assert vectors.words.to_list() == WORDS
    np.testing.assert_array_equal(vectors.values, VALUES, strict=True)
    assert "left out 1 row" in vectors.notes[0]


@pytest.mark.parametrize(("name", "content"), [("v.txt", "A 1 2\nb 3 4\n"), ("v.csv", "w,x,y\nA,1,2\nb,3,4\n")])
def test_only_wanted_words_are_kept(tmp_path, name, content):
    source = saved(tmp_path, content, name)
    vectors = read_vectors(source, {"a", "z"}, lowercase=True)
    assert vectors.values.tolist() == [[1, 2]]
    assert vectors.words.to_list() == ["a"]
    none = read_vectors(source, ["a"])
    assert (none.values.shape, none.words.to_list()) == ((0, 2), [])


@pytest.mark.parametrize("header", [b"", b"8 2\n"])
def test_odd_tokens_do_no_harm(tmp_path, header):
    content = b". . . 1 2\nnew york 3 4\n  5 6\ncaf\xe9 7 8\nnew 9 10\nroute 66 1 1\ncut 1\nb\xc3\xa4r 2 2\n"
    vectors = read_vectors(saved(tmp_path, header + content), ["new", "new york", "route", "bär", "öl"])
    assert vectors.words.to_list() == ["new york", "new", "bär"]
    assert vectors.values.tolist() == [[3, 4], [9, 10], [2, 2]]


def test_another_encoding_is_refused_only_if_it_may_cost_a_word(tmp_path):
    content = "a 1 2\nbär 3 4\n".encode("latin-1")
    assert read_vectors(saved(tmp_path, content), ["a"]).words.to_list() == ["a"]
    assert read_vectors(saved(tmp_path, content, encoding="latin-1"), ["bär"]).words.to_list() == ["bär"]
    with pytest.raises(UserError, match=r":2: this is not utf-8 text.* under \[ldl\]"):
        read_vectors(saved(tmp_path, content, encoding_key="[ldl]"), ["bär"])


def test_a_shortened_file_is_mentioned(tmp_path):
    assert "announces 5 vectors, but the file has 1" in read_vectors(saved(tmp_path, "5 2\na 1 2\n")).notes[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", "a 1 2\nb 1\n", ":2: expected a word and 2 numbers"),
        ("v.txt", "a 1 2\nb 0.1 0.2 0.3\n", ":2: expected a word and 2 numbers"),
        ("v.txt", "2 3\na 1 2\n", ":2: expected a word and 3 numbers"),
        ("v.txt", "a 1 2\nb 1 nan\n", ':2: "nan"'),
        ("v.txt", "a 1 2\nb 1 1e39\n", ":2: this vector has a number beyond"),
        ("v.txt", "a;1;2\n", 'format = "table"'),
        ("v.txt", "a 1\rb 2\r", "LF or CRLF"),
        ("v.txt", "", "no vectors"),
        ("v.csv", "w\na\n", "needs a column of words and one for each"),
        ("v.csv", "w,x,y\na,1,2\nb,1,\n", ':3: ""'),
        ("v.bin", "1 2\n", "binary vectors"),
    ],
)
def test_bad_vectors_are_refused(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read_vectors(saved(tmp_path, content, name))
