"""Every setting. `.env.example` explains them."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agents.runtime.policy import Depth
from bot.settings import fields as f
from bot.settings.fields import Confidence, DailyHours, Dollars, Ratio, Whole, Zone, amount
from bot.settings.pair_list import MOST_PAIRS, read_pair_list, usual_pair
from market.errors import UserError
from trading.risk.breakers import Thresholds
from trading.risk.margin import MOST_LEVERAGE
from trading.risk.portfolio import Limits

PREFIX = "VETODESK_"


def typed(text: str) -> Any:
    """A default, written as the owner would write it."""
    return text


class SettingsGroup(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, enable_decoding=False, extra="ignore", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A blank leaves an optional setting unset. For any other it is an error, never the default."""
        optional = {
            str(field.validation_alias or name).lower()
            for name, field in cls.model_fields.items()
            if not field.default
        }
        cleaned = {name: _bare(value) if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in cleaned.items() if value != "" or name.lower() not in optional}


def _bare(text: str) -> str:
    """Without the quotes and the comment that some hosts pass through."""
    quoted = re.fullmatch(r"""\s*(["'])(.*?)\1\s*(#.*)?""", text)
    return quoted[2] if quoted else re.split(r"(?:^|\s)#\s", text + " ")[0].split(" #")[0].strip()


class AgentSettings(SettingsGroup):
    """Read once for each agent, as `VETODESK_<AGENT>_MODEL` and so on."""

    model: f.Model | None = None
    api_key: f.Secret | None = None
    base_url: f.Url | None = None


class Settings(SettingsGroup):
    telegram_bot_token: f.Secret | None = Field(None, validation_alias="TELEGRAM_BOT_TOKEN")
    owner_ids: f.Owners = typed("")
    chat_id: f.ChatId = None
    pinned_status: bool = True
    telegram_url: f.Url = "https://api.telegram.org"

    mode: Literal["paper", "live"] = "paper"
    exchange: Annotated[str, f.AnyCase] = "binance"
    exchange_key: f.Secret | None = None
    exchange_secret: f.Secret | None = None
    exchange_password: f.Secret | None = None
    exchange_testnet: bool = typed("false")
    exchange_url: f.Url | None = None
    fee_pct: Annotated[Decimal | None, BeforeValidator(partial(amount, unit="%"))] = Field(None, ge=0, le=5)

    pairs: f.Pairs = typed("BTC/USDT,ETH/USDT,SOL/USDT")
    strategies: f.Strategies = typed("swing")
    timeframe: f.Frame = typed("4h")
    analyze: Annotated[Literal["on_signal", "every_candle"], f.AnyCase] = "on_signal"
    reanalyze_seconds: f.SecondsOrOff = None

    capital: Decimal = Field(Decimal(1000), gt=0, le=10**9)
    risk_per_trade_pct: f.Percent = Decimal(2)
    max_open_risk_pct: f.Percent = Decimal(6)
    max_positions: Whole = Field(3, ge=1, le=MOST_PAIRS)
    max_leverage: f.Leverage = Field(1, ge=1, le=MOST_LEVERAGE)
    max_correlated_risk_pct: f.Percent = Decimal(4)
    max_daily_loss_pct: f.Percent = Decimal(4)
    max_drawdown_pct: f.Percent = Decimal(15)
    max_stop_streak: Whole = Field(4, ge=1)
    cooldown_candles: Whole = Field(2, ge=0, le=1000)
    min_reward_risk: Ratio = Field(Decimal("1.0"), ge=0, le=100)

    autonomy: Annotated[Literal["manual", "bounded"], f.AnyCase] = "manual"
    autonomy_min_confidence: Confidence = Field(0.75, ge=0.5, le=1)
    autonomy_veto_seconds: Whole = Field(60, ge=10, le=1800)
    autonomy_trades_per_day: Whole = Field(3, ge=1, le=100)
    autonomy_in_quiet_hours: bool = typed("false")
    quiet_hours: DailyHours = typed("off")

    model: f.Model | None = None
    anthropic_api_key: f.Secret | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    openai_api_key: f.Secret | None = Field(None, validation_alias="OPENAI_API_KEY")
    openrouter_api_key: f.Secret | None = Field(None, validation_alias="OPENROUTER_API_KEY")
    gemini_api_key: f.Secret | None = Field(None, validation_alias="GEMINI_API_KEY")
    bedrock_api_key: f.Secret | None = Field(None, validation_alias="AWS_BEARER_TOKEN_BEDROCK")
    aws_region: str | None = Field(None, validation_alias="AWS_REGION")
    anthropic_base_url: f.Url | None = Field(None, validation_alias="ANTHROPIC_BASE_URL")
    openai_base_url: f.Url | None = Field(None, validation_alias="OPENAI_BASE_URL")
    local_url: f.Url = "http://localhost:11434/v1"
    local_timeout_seconds: Whole = Field(300, ge=1, le=3600)
    model_prices: f.Prices = typed("")
    agents_enabled: bool = True
    daily_budget_usd: Dollars = Field(Decimal(5), ge=0, le=10**6)
    monthly_budget_usd: Dollars | None = Field(None, ge=0, le=10**6)
    analyses_per_hour: Whole = Field(50, ge=1)
    filings_per_hour: Whole = Field(10, ge=1)
    cache_ttl_seconds: Whole = Field(14400, ge=0, le=10**8)
    observation_ttl_seconds: Whole = Field(300, ge=0, le=10**8)
    max_indicators: Whole = Field(5, ge=3, le=8)
    higher_timeframe: bool = True
    vision: bool = True
    depth: Annotated[Depth, f.AnyCase] = "standard"
    language: str = Field("", max_length=40, pattern=r"^[\w ()-]*$")
    verbosity: Annotated[Literal["silent", "compact", "verbose"], f.AnyCase] = "compact"

    calendar_url: f.FeedUrl = "https://nfs.faireconomy.media/ff_calendar_thisweek.json"
    news_feeds: f.FeedUrls = typed(
        "https://www.coindesk.com/arc/outboundfeeds/rss/,https://cointelegraph.com/rss,"
        "https://decrypt.co/feed"
    )
    fear_greed_url: f.FeedUrl = "https://api.alternative.me/fng/"
    edgar_contact: f.Contact | None = None
    edgar_url: f.Url | None = None
    filings_watch: f.Companies = typed("")
    finbert_model: str | None = None
    timezone: Zone = typed("America/New_York")
    briefing_time: f.TimeOrOff = typed("08:00")
    webhook_port: f.PortOrOff = None
    webhook_secret: f.Secret | None = None
    webhook_host: str = "127.0.0.1"
    mcp_port: f.PortOrOff = None
    mcp_token: f.Secret | None = None
    data_dir: f.Folder | None = None
    disposable_books: bool = typed("false")
    heartbeat_url: f.SecretUrl = None

    @model_validator(mode="before")
    @classmethod
    def _the_default_coins_are_in_the_exchanges_usual_market(cls, given: dict[str, Any]) -> dict[str, Any]:
        usual = usual_pair(_bare(str(given.get("exchange", ""))).lower())
        pairs = ",".join(str(replace(usual, base=coin)) for coin in ("BTC", "ETH", "SOL"))
        return {"pairs": pairs} | given if usual.perpetual else given

    @field_validator("pairs", mode="before")
    @classmethod
    def _a_top_is_of_the_exchanges_usual_market(cls, given: object, info: ValidationInfo) -> object:
        usual = usual_pair(info.data.get("exchange", ""))
        return read_pair_list(given, usual) if isinstance(given, str) else given

    @field_validator("capital", mode="before")
    @classmethod
    def _capital_is_in_the_quote_currency(cls, given: object, info: ValidationInfo) -> object:
        pairs = info.data.get("pairs")  # missing if they were refused
        return amount(given, pairs[0].quote, large=True) if pairs else given

    @model_validator(mode="after")
    def _features_have_what_they_need(self) -> Self:
        if self.webhook_port and len(self.webhook_secret or "") < 8:
            raise ValueError("VETODESK_WEBHOOK_SECRET needs 8 characters or more while the webhook is on")
        token = self.mcp_token.get_secret_value() if self.mcp_token else ""
        if self.mcp_port and not re.fullmatch(r"[!-~]{16,}", token):
            raise ValueError(
                "VETODESK_MCP_TOKEN needs 16 or more ASCII characters, without spaces, while "
                "VETODESK_MCP_PORT is set. `openssl rand -hex 24` makes one"
            )
        if self.max_leverage > 1 and not any(pair.perpetual for pair in self.pairs):
            raise ValueError(
                "VETODESK_MAX_LEVERAGE is for perpetuals, and VETODESK_PAIRS has only spot pairs. "
                f"Set it to 1, or add one such as BTC/{self.currency}:{self.currency}"
            )
        if self.filings_watch and not self.edgar_contact:
            raise ValueError("VETODESK_FILINGS_WATCH needs your email address in VETODESK_EDGAR_CONTACT")
        return self

    @property
    def folder(self) -> Path:
        return self.data_dir or user_data_path("vetodesk").resolve()

    @property
    def database(self) -> Path:
        return self.folder / "vetodesk.db"

    @property
    def account(self) -> str:
        """Names the set of books in use: each mode and exchange has its own."""
        return f"{self.mode} {self.exchange}" + (" testnet" if self.exchange_testnet else "")

    @property
    def label(self) -> str:
        """Every card shows it."""
        return "TESTNET" if self.mode == "live" and self.exchange_testnet else self.mode.upper()

    @property
    def currency(self) -> str:
        return self.pairs[0].quote

    @property
    def fee(self) -> Decimal | None:
        """For each buy or sale on paper. A live account's fee is read from the exchange."""
        return None if self.fee_pct is None else self.fee_pct / 100

    @property
    def limits(self) -> Limits:
        return Limits(
            capital=self.capital,
            risk_per_trade=self.risk_per_trade_pct / 100,
            open_risk=self.max_open_risk_pct / 100,
            correlated_risk=self.max_correlated_risk_pct / 100,
            positions=self.max_positions,
            min_reward_risk=self.min_reward_risk,
            leverage=self.max_leverage,
        )

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(
            capital=self.capital,
            daily_loss=self.max_daily_loss_pct / 100,
            drawdown=self.max_drawdown_pct / 100,
            stop_streak=self.max_stop_streak,
            cooldown=self.cooldown_candles * self.timeframe.span,
            zone=self.timezone,
            currency=self.currency,
        )

    def telegram(self) -> tuple[str, f.Chat]:
        """The token, and the chat to post in."""
        if not self.telegram_bot_token:
            raise UserError("TELEGRAM_BOT_TOKEN is not set. Run `vetodesk setup`, or put it in .env.")
        if not self.owner_ids:
            raise UserError("VETODESK_OWNER_IDS is not set, so nobody would be obeyed. Run `vetodesk setup`.")
        return self.telegram_bot_token.get_secret_value(), self.chat_id or f.Chat(self.owner_ids[0])
