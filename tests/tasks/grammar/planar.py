"""Runs on the generated languages."""

from running import fit


def learn(language, column="tree", kernel=None, out=None, **keys):
    model = {"kernel": kernel} if kernel else {}
    return fit("grammar", [], {"input": column}, out, model=model, grammar={"language": language, **keys})
