from otter.test_files import test_case

OK_FORMAT = False

name = "diagnosis"
points = None

@test_case(points=0, hidden=False)
def test_form(diagnosis, STUDENT):
    assert STUDENT != 'your name or ID', 'Set STUDENT at the top, and then measure again.'
    assert isinstance(diagnosis, dict) and set(diagnosis) == set('ABCD'), 'Give a dict with the keys A, B, C and D.'
    assert sorted(map(str, diagnosis.values())) == ['features', 'head', 'robust', 'weak'], 'Each of the four words fits one encoder.'

