import pytest

from agents.runtime.figures import Figures

GIVEN = "#3 from 60140.5; -1,204.37 (-0.46R) at 0.00000788; 40% won; 95-110 on 2027-01-04; loses 3k; +7.25"


@pytest.mark.parametrize(
    "said",
    [
        "#3 was entered at 60,140.50.",
        "about 60.1k, or 60141",
        "You lost 1204.37, which is -0.5R or 0.46 R.",
        "−$1,204",
        "40 percent won",
        "from 95 to +110 on 4 Jan",
        "below 3,000",
        "at 0.0000079, up 7,25",
        "nothing to count",
    ],
)
def test_a_figure_may_be_rounded_or_written_another_way(said):
    assert Figures(GIVEN).first_invented(said) is None


@pytest.mark.parametrize(
    ("said", "figure"),
    [
        ("#3 is up 12.40", "12.40"),
        ("+1,204.37", "+1,204.37"),
        ("-7.25", "-7.25"),
        ("up 95%", "95%"),
        ("a gain of 40R", "40R"),
        ("at 60140.6", "60140.6"),
        ("at 0.0000788", "0.0000788"),
        ("95k", "95k"),
        ("about 1k", "1k"),
        ("3 million", "3 million"),
        ("just .95", ".95"),
        ("٩٩", "٩٩"),
    ],
)
def test_any_other_is_invented(said, figure):
    assert Figures(GIVEN).first_invented(said) == figure
