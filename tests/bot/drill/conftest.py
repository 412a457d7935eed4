import pytest

from tests.bot.drill.rig import DrillRig


@pytest.fixture
async def rig(request):
    """Parametrize it indirectly with a venue, perhaps followed by "perpetual"."""
    with DrillRig(getattr(request, "param", "binance")) as rig:
        yield rig
