"""Parsing: `pcfg.py` reads a grammar off trees, `chart.py` finds its best parses, and `ranking.py` reranks them."""
