from otter.test_files import test_case

OK_FORMAT = False

name = "decomposition"
points = None

@test_case(points=1, hidden=False)
def test_example(np, split_the_drop):

    def split(zeros, ones):
        return (np.array([*zeros, *ones], dtype=float)[:, None], np.array([0] * len(zeros) + [1] * len(ones)))
    ood_test = split([1, 6, 7, 8, 8, 8, 8, 11], [9, 14])
    found = split_the_drop(split([-1, 1], [9, 11]), split([0, 1], [9, 10]), split([5, 7], [13, 15]), ood_test)
    assert isinstance(found, dict) and {'rho', 'b', 's'} <= found.keys(), 'Return a dict with the keys rho, b and s.'
    rho, b, s = (found['rho'], found['b'], found['s'])
    assert abs(rho) <= 1, 'Return fractions, not percent.'
    assert not np.isclose(rho, 0.7), 'That is plain accuracy, where the large class drowns the small one. Balance it.'
    assert np.isclose(rho, 0.4375), "rho should be the ID head's score on id_test, less its score on ood_test."
    assert not np.isclose(s, 0.125), 'b and s are swapped. b is what the new head wins back.'
    assert np.isclose(b, 0.125) and np.isclose(s, 0.3125), 'Fit the new head on ood_train, and score it on ood_test.'

