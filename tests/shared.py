"""Real market data and recordings, which are other people's and so live beside the project."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared" / "data"

needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the real data in ../shared is absent")
