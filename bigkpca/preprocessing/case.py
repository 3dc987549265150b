"""Deciding from a lexicon whether its letter case is only spelling."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from bigkpca.job.keys import Case, Job
from bigkpca.kernels.expression import parse_kernel
from bigkpca.lexicon.blocks import STUDIED_ROWS, Blocks
from bigkpca.lexicon.columns import WRITTEN
from bigkpca.lexicon.table import Table
from bigkpca.preprocessing.capitals import SHAPES, Capitals, shape_of, surroundings
from bigkpca.preprocessing.columns import as_written, learnt_blocks, written_blocks
from bigkpca.preprocessing.lexicon import target_spelling_of
from bigkpca.preprocessing.paradigms import roles
from bigkpca.preprocessing.traits import Traits

_SAMPLE = 10_000
_CAPITAL = r"[\p{Lu}\p{Lt}]"
_INNER_CAPITAL = r"[\p{Ll}--ß]\pM*\p{Lu}|\p{Lu}{2}[\p{Ll}--ß]{2}|\pL[@{}|^~$&*<>]\p{Lu}"
_ONLY_IPA = "[ːˈˌɪʊʃʒʁɹɾʌɡɐɑɒʔɕʂʰʲ]"
_LATE_CAPITAL = r"^\P{Lu}*\p{Ll}[\pM:@{}]*\p{Lu}"  # The first capital follows a small letter, or a sign of SAMPA.
_SHARP_IN_CONTEXT = re.compile("(ß|ss)(?=(.))(?:(?<=(....)ß)|(?<=(....)ss))", re.DOTALL)
_SPACED_PHONES = r"^\S{1,3}( \S{1,3})+$"
_PLAINLY = {
    "lower": r"^[^\p{Uppercase}\p{Lt}]*$",
    "title": r"^\p{Lu}[^\p{Uppercase}\p{Lt}]*$",
    "upper": r"^\p{Lu}{2,}$",
    "mixed": r"^\p{Ll}{2,}\p{Lu}",
}
"""For each shape, a pattern that most of its words match, and no word of another shape."""
_MIN_LETTERS = 10
"""Strings with fewer distinct letters are taken for a formal language."""
_MISFITS = 0.02
"""The share of targets that may have other capitals than their inputs, as slips and oddities."""
_RARE = 0.2
"""Words of a shape with a smaller share, such as names, teach a model little about other words of that shape."""

SUMMARIES: dict[Case, str] = {
    "follow": 'The model ignores capitals, and each answer copies those of your word (lexicon.case = "follow").',
    "ignore": 'The model ignores capitals in your words (lexicon.case = "ignore").',
    "keep": 'Letter case is kept: a capital is a symbol of its own (lexicon.case = "keep").',
}


def choose_case(job: Job, traits: Traits, lexicon: Blocks) -> Case:
    """Return the job's `case`, or else choose the one that suits the lexicon."""
    if (case := _by_most_rows(job, traits, lexicon)) != "follow" or job.lexicon.case:
        return case
    paired, pairs = _paired(job, traits, lexicon)
    capitals = _fit_capitals(paired, pairs, True)
    if not _erases_a_symbol(capitals, paired, traits, pairs):
        return case
    uninformative = bool(capitals.turns) or not _has_capitals(pairs, paired.lexicon.input)
    return "ignore" if uninformative and not traits.by_lexeme else "keep"


def _by_most_rows(job: Job, traits: Traits, lexicon: Blocks) -> Case:
    """Return the job's `case`, or else choose the one that suits all but a few of the rows."""
    job, lexicon = _paired(job, traits, lexicon)
    keys = job.lexicon
    if keys.case:
        return "ignore" if keys.case == "follow" and not _has_forms(job, traits) else keys.case
    if (
        keys.lowercase
        or keys.symbols != "letters"
        or not spells_words(job, traits, lexicon)
        or _names_capitals(job, traits)
    ):
        return "keep"
    rows = _sample(lexicon)
    words = rows[keys.input]
    formal = traits.answers == "verdicts" and len(set("".join(words))) < _MIN_LETTERS
    if formal or _is_transcription(words):
        return "keep"
    if not _has_forms(job, traits):
        return "keep" if keys.target and _tells_classes(words, rows[keys.target]) else "ignore"
    targets = rows[str(keys.target)]
    sounds = _share(targets, _ONLY_IPA) > 0.2 or keys.target_symbols not in (None, keys.symbols)
    if not sounds and _explains(_fit_capitals(job, lexicon, True), words, targets):
        return "follow"
    uninformative = sounds or _is_transcription(targets) or not words.str.contains(_CAPITAL).any()
    return "ignore" if uninformative and not traits.by_lexeme else "keep"


def with_case_folded(job: Job, traits: Traits, lexicon: Table) -> Table:
    """Lower the case of the words that the model sees. A column that changes is also kept as it was written."""
    if not traits.folds_case or job.lexicon.case in (None, "keep"):
        return lexicon
    blocks, word = lexicon.blocks, job.lexicon.input
    for column in _columns(job, job.lexicon.case == "follow"):
        if _has_capitals(blocks, column):
            lowered = Capitals(turkic=lexicon.blocks.remembered(_is_turkic, word)).lowered
            blocks = blocks.aliased({WRITTEN + column: column}).with_column(column, lowered, column)
    return replace(lexicon, data=blocks)


def capitals_of(job: Job, traits: Traits, lexicon: Blocks) -> Capitals:
    """Learn how a run's own copy of its lexicon uses capitals, whether or not its case was folded."""
    job, lexicon = _paired(job, traits, lexicon)
    written = written_blocks(lexicon)
    if (case := _by_most_rows(job, replace(traits, by_lexeme=False), written)) == "keep":
        return Capitals()
    columns = _columns(job, case == "follow")
    seen = pl.concat(lexicon.select(*columns).spread().get_columns())
    capitals = replace(_fit_capitals(job, written, case == "follow"), shapes=["lower"], sharp=_sharp_contexts(seen))
    if (traits.folds_case and job.lexicon.case) or not any(_has_capitals(lexicon, column) for column in columns):
        return capitals
    shapes = Counter(filter(None, map(shape_of, seen.unique(maintain_order=True).to_list())))
    usual = [shape for shape, count in shapes.most_common() if count >= _RARE * shapes.total()] or ["lower"]
    plain = "|".join(_PLAINLY[shape] for shape in usual)
    others = (words.filter(~words.str.contains(plain)) for column in columns for words in lexicon.series(column))
    names = {word for words in others for word in words.to_list() if shape_of(word) not in (*usual, None)}
    return replace(capitals, shapes=usual, names=sorted(names), turns={})


def listed_capitals(capitals: Capitals, job: Job, lexicon: Blocks) -> dict[str, list[str]]:
    """Find the words whose targets have other capitals than `capitals` would give them, with those targets."""
    if not capitals.follow:
        return {}
    listed: dict[str, list[str]] = {}
    for block in written_blocks(learnt_blocks(lexicon)):
        pairs = block.select(word=job.lexicon.input, target=job.lexicon.target)
        if not capitals.turns:
            shapes = (r"^\P{Lu}*$", r"^\p{Lu}\p{Ll}+$")
            pairs = pairs.remove(pl.any_horizontal(pl.all_horizontal(pl.all().str.contains(each)) for each in shapes))
        for word, target in pairs.iter_rows():
            if capitals.like(target, word) != target:
                listed.setdefault(word, []).append(target)
    return listed


def has_phones(job: Job, lexicon: Blocks) -> bool:
    """Whether the targets are transcriptions, and not words in some script."""
    if target_spelling_of(job.lexicon).symbols != "letters":
        return True
    targets = as_written(_sample(lexicon))[str(job.lexicon.target)]
    return _is_transcription(targets) or _share(targets, _SPACED_PHONES) > 0.5


def spells_words(job: Job, traits: Traits, lexicon: Blocks) -> bool:
    """Whether the input holds words, and not trees or lists of cues."""
    return traits.reads_words and _share(next(lexicon.series(job.lexicon.input)).head(100), r"^\(.*\s.*\)$") < 0.9


def _paired(job: Job, traits: Traits, lexicon: Blocks) -> tuple[Job, Blocks]:
    """Pair each form of a paradigm, as the target, with its citation form or else its lexeme's first, as the input."""
    if not traits.by_lexeme:
        return job, lexicon
    keys, (lexeme, _, form) = job.lexicon, roles(job.lexicon)
    written = as_written(lexicon.whole)
    first = written[keys.citation] if keys.citation else written.select(pl.first(form).over(lexeme)).to_series()
    pairs = written.with_columns(first.zip_with(first != "", written[form]).alias("#first"))
    return job.changed("lexicon", input="#first", target=form), Blocks.of(pairs)


def _has_forms(job: Job, traits: Traits) -> bool:
    return traits.answers == "forms" and job.lexicon.target is not None


def _columns(job: Job, follow: bool) -> list[str]:
    return list(filter(None, [job.lexicon.input, job.lexicon.target if follow else None]))


def _sample(lexicon: Blocks) -> pl.DataFrame:
    return learnt_blocks(lexicon).sample(_SAMPLE)


def _has_capitals(lexicon: Blocks, column: str) -> bool:
    return lexicon.contains(column, _CAPITAL)


def _share(words: pl.Series, pattern: str) -> float:
    return int(words.str.contains(pattern).sum()) / max(len(words), 1)


def _names_capitals(job: Job, traits: Traits) -> bool:
    """Whether the job's symbols or kernels tell a capital from its small letter."""
    symbols = {*job.lexicon.multigraphs, *job.lexicon.marks}
    if traits.case_is_distinctive or any(symbol.lower() not in symbols for symbol in symbols):
        return True
    return any(parse_kernel(text).names_capitals for _, text in job.kernels)


def _is_transcription(words: pl.Series) -> bool:
    """Whether words look like SAMPA or DISC, by their inner capitals, or like the IPA, by its own letters."""
    inner, capitals = _share(words, _INNER_CAPITAL), _share(words, _CAPITAL)
    if inner >= 0.1 or (inner >= max(0.01, 1.5 / len(words)) and inner >= capitals / 5):
        return True
    return _share(words, _ONLY_IPA) > 0.2


def _tells_classes(words: pl.Series, classes: pl.Series) -> bool:
    """Whether capitals help to guess the class by more than chance, as they do with names among other words."""
    rows = pl.DataFrame({"capital": words.str.contains(_CAPITAL), "class": classes})
    counts = rows.group_by("capital", "class").len()
    gain = int(counts.group_by("capital").agg(pl.max("len"))["len"].sum()) - classes.unique_counts().to_numpy().max()
    return bool(gain > 2 * math.sqrt(rows["capital"].unique_counts().to_numpy().min()))


def _is_turkic(lexicon: Blocks, column: str) -> bool:
    return _share(lexicon.select(column).spread()[column], "[ıİ]") >= 0.01


def _fit_capitals(job: Job, lexicon: Blocks, follow: bool) -> Capitals:
    """Find the rule that best predicts the targets' capitals from the inputs'."""
    keys = job.lexicon
    capitals = Capitals(follow=follow, turkic=lexicon.remembered(_is_turkic, keys.input))
    if not follow:
        return capitals
    word, target = pl.col(keys.input), pl.col(str(keys.target))
    short = word.str.contains(r"^[\p{Lu}\d]{2,8}$"), target.str.contains(r"[\p{Ll}--ß]")
    acronyms = {each for block in lexicon for each in block.filter(short)[keys.input]}
    capitals, rows = replace(capitals, acronyms=sorted(acronyms)), _sample(lexicon)
    phrases = rows.filter(target.str.contains(r"[\s-]")).select(word, target.alias("#target"))
    choices = capitals, replace(capitals, every_part=True), replace(capitals, by_word=True)
    capitals = min(choices, key=lambda choice: _misfits(choice, *phrases))
    words, targets = rows[keys.input], rows[str(keys.target)]
    if _explains(capitals, words, targets):
        return capitals
    # A question in capitals gets an answer in capitals, unless that is how the inputs are written.
    mostly_upper = 2 * sum(shape_of(word) == "upper" for word in words) > len(words)
    asked = [shape for shape in SHAPES if mostly_upper or shape != "upper"]
    turned = (replace(capitals, turns=dict.fromkeys(asked, shape)) for shape in ("lower", "title", "upper"))
    return next((choice for choice in turned if _explains(choice, words, targets)), capitals)


def _erases_a_symbol(capitals: Capitals, job: Job, traits: Traits, lexicon: Blocks) -> bool:
    """Whether the targets' own capitals, however rare, are symbols like the S of SAMPA, and not slips or names.

    They are if two stand inside targets that begin small, or if one letter makes up most of them and recurs. A
    transcription of words that have no capitals needs just one.
    """
    word, target, rows = job.lexicon.input, str(job.lexicon.target), learnt_blocks(lexicon)

    def is_late(words: pl.Series, targets: pl.Series) -> pl.Series:
        return targets.str.contains(_LATE_CAPITAL) & ~words.str.contains(_LATE_CAPITAL)

    def has_more(words: pl.Series, targets: pl.Series) -> pl.Series:
        return targets.str.count_matches(_CAPITAL) > words.str.count_matches(_CAPITAL)

    if not _has_capitals(rows, target):
        return False
    found = (np.flatnonzero(rows.per_row(test, word, target)) for test in (is_late, has_more))
    studied = np.union1d(*(some[:: 1 + len(some) // STUDIED_ROWS] for some in found))
    # A word counts once, since all forms of a name have its capital.
    pairs = rows.take(studied).select(word=word, target=target).unique("word", keep="first", maintain_order=True)
    if is_late(*pairs).sum() >= 2:
        return True
    if traits.transcribes and not capitals.turns and not _has_capitals(lexicon, word):
        return len(pairs) > 0
    erased = Counter[str]()
    for asked, written in _sample(Blocks.of(pairs)).iter_rows():
        if shape_of(written) != "upper":
            erased.update(set(filter(str.isupper, Counter(written) - Counter(capitals.like(written, asked)))))
    return max(erased.values(), default=0) >= max(3, 2 / 3 * erased.total())


def _explains(capitals: Capitals, words: pl.Series, targets: pl.Series) -> bool:
    return _misfits(capitals, words, targets) <= _MISFITS * len(words)


def _misfits(capitals: Capitals, words: pl.Series, targets: pl.Series) -> int:
    cased = words.str.contains(_CAPITAL) | targets.str.contains(_CAPITAL) | bool(capitals.turns)
    pairs = zip(words.filter(cased), targets.filter(cased), strict=True)
    return sum(capitals.like(target, word) != target for word, target in pairs)


def _sharp_contexts(words: pl.Series) -> dict[str, str]:
    """Learn in which contexts SS stands for ß, by a majority of the words. Only the exceptions are kept."""
    if not words.str.contains("ß", literal=True).any():
        return {}
    votes, nears = Counter[str](), {}
    text = ("\0" * 4 + words.filter(words.str.contains("ß|ss")).str.to_lowercase()).str.join("").item() + "\0"
    for (sharp, after, *befores), count in Counter(_SHARP_IN_CONTEXT.findall(text)).items():
        near, far = surroundings("".join(befores).rpartition("\0")[2], after.strip("\0"))
        votes.update(dict.fromkeys((near, far), count if sharp == "ß" else -count))
        nears[far] = near
    unusual = (place for place in votes if (votes[place] > 0) != (place in nears and votes[nears[place]] > 0))
    return {place: "ß" if votes[place] > 0 else "ss" for place in unusual}
