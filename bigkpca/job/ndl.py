"""The keys of the table `[ndl]`."""

from bigkpca.job.section import Section


class NdlKeys(Section):
    pass
