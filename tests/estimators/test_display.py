"""Showing an estimator in a notebook."""

import pytest
from running import sample
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

from bigkpca import KernelPCA
from bigkpca.runs.run import Run


def test_showing_a_fitted_estimator_computes_nothing(monkeypatch):
    model = KernelPCA(n_components=3).fit(sample("de_nouns", 50)["singular"])
    with monkeypatch.context() as patch:
        patch.setattr(Run, "export", lambda *_: pytest.fail("The loadings were computed."))
        patch.setattr(Run, "variance", property(lambda _: pytest.fail("The variance was computed.")))
        assert "KernelPCA" in model._repr_mimebundle_()["text/html"]
        assert "KernelPCA" in estimator_html_repr(make_pipeline(model))
        assert {"eigenvalues_", "transform"} <= set(dir(model))
    assert model.loadings_.width == 4
