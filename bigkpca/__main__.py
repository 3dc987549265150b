"""`python -m bigkpca` is the `bigkpca` command."""

from bigkpca.cli import main

if __name__ == "__main__":
    main()
