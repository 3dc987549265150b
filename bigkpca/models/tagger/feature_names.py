"""The features of a site, in words."""

from collections.abc import Callable, Container, Sequence

from bigkpca.models.tagger.features import CROSSED, END, NEXT, REACH, SITE, START, TEMPLATES, TIERS, Window

_DISTANCES = ("", "nuclei before", "nuclei after", "symbols before", "symbols after")


def feature_names(
    word: list[str], site: int, nuclei: Container[str], given: Sequence[str], join: Callable[[list[str]], str]
) -> list[str]:
    """A name for each column of `Sites.slots`. `_` is the site, `#` an edge, and `…` a gap of any length."""
    respelt = [
        word,
        ["V" if symbol in nuclei else "C" for symbol in word],
        ["V" if symbol in nuclei else symbol for symbol in word],
        [symbol if symbol in nuclei else "" for symbol in word],
    ]
    before, after = (sum(symbol in nuclei for symbol in side) for side in (word[:site], word[site:]))
    distances = 0, before, after, site, len(word) - site
    following = next((at for at in range(site, len(word)) if word[at] in nuclei), len(word))
    anchors = {SITE: site, NEXT: following, START: 0, END: len(word)}

    def name(template: Window) -> str:
        tier = respelt[template.tier]
        padded = ["#"] * REACH + [symbol for symbol in tier if symbol] + ["#"] * REACH
        start, stop = (REACH + sum(map(bool, tier[: anchors[anchor]])) for anchor in (template.start, template.stop))
        left, right = padded[start - template.left : start], padded[start : stop + template.right]
        pattern = {
            SITE: [*left, "_", *right],
            NEXT: ["_", "…", *left, "(", *right[:1], ")", *right[1:]],
            START: ["#", *right, "…", "_"],
            END: ["_", "…", *left, "#"],
        }[template.start]
        distance = f", {_DISTANCES[template.distance]}: {distances[template.distance]}" if template.distance else ""
        return f"{TIERS[template.tier]} {join(pattern)}{distance}"

    return [*map(name, TEMPLATES), *(f"{name(template)}, {value}" for value in given for template in CROSSED)]
