from otter.test_files import test_case

OK_FORMAT = False

name = "rule"
points = None

@test_case(points=1, hidden=False)
def test_example(triage):
    assert triage(0.36, 0.35, 0.36, 1 / 3) != 'robust', 'A model at chance has no drop either. Test for weak first.'
    assert triage(0.36, 0.35, 0.36, 1 / 3) == 'weak', "A model that is barely above chance at home is 'weak'."
    assert triage(0.99, 0.35, 0.95, 1 / 3) != 'features', 'b and s are swapped. b is what the new head wins back.'
    assert triage(0.99, 0.35, 0.95, 1 / 3) != 'robust', 'rho is the drop of the old head, not of the new one.'
    assert triage(0.99, 0.35, 0.95, 1 / 3) == 'head', 'The inputs are fractions, so 20 points is 0.2.'
    assert triage(0.99, 0.35, 0.45, 1 / 3) == 'features', "If most of the drop stays lost, the word is 'features'."

