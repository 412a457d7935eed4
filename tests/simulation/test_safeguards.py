"""The simulation notices when any one rule is taken out."""

import pytest

from tests.simulation.conditions import Violation
from tests.simulation.mutations import MUTATIONS
from tests.simulation.story import run_seed


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: mutation.apply.__name__)
async def test_it_fails_when_a_safeguard_is_removed(mutation, monkeypatch, tmp_path):
    """`test_simulation.py` shows that the same seed passes with it."""
    mutation.apply(monkeypatch)
    with pytest.raises(Violation, match=f"^({mutation.breaks})"):
        await run_seed(mutation.seed, tmp_path)
