import pytest
from support.decort import GUESSES, Lab


@pytest.fixture(params=GUESSES)
def guesses(request):
    """Each way that the simulator's guesses can fall."""
    return GUESSES[request.param]


@pytest.fixture
def lab(guesses):
    return Lab(guesses=guesses)
