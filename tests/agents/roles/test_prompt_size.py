from benchmarks.card import busy_desk


async def test_a_full_card_stays_under_its_token_ceiling(idle_chat, models, pages):
    await busy_desk(idle_chat, pages)
    assert "Decision ✅" in (await idle_chat.send("/analyze sol")).text
    assert "6. Solana" in models.of("Sentiment")[0].prompt
    assert sum(asked.tokens for asked in models.asked) <= 11_000
