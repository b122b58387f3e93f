"""scikit-learn's own estimator checks."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from podpce import PCE, PODPCE


# None is excluded. scikit-learn itself skips its array API check, unless SciPy was
# started with SCIPY_ARRAY_API=1.
@parametrize_with_checks([PCE(), PODPCE()])
def test_estimator(estimator, check):
    check(estimator)
