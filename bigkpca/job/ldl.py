"""The keys of the table `[ldl]`."""

from bigkpca.job.section import Section


class LdlKeys(Section):
    pass
