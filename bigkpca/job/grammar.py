"""The keys of the table `[grammar]`."""

from bigkpca.job.section import Section


class GrammarKeys(Section):
    pass
