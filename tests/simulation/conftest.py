import pytest

from tests.simulation.world import World


@pytest.fixture
async def world(tmp_path):
    """A live desk that has reconciled once, with every pair at 100."""
    async with World(tmp_path) as world:
        await world.cycle()
        yield world
