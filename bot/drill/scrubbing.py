"""What a recording may keep of a request or a reply. A field that is not named here is dropped. Pure.

An amount is kept only in a row that bears one of the drill's own ids, so the owner's other orders, trades
and balances never get in, whatever their fields are called.
"""

import re
from collections.abc import Collection
from typing import Any

from market.runtime.secrets import redact


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDS = _names(
    """actualOrderId algoClOrdId algoId cancelOrderId cl_ord_id clientAlgoId clientOrderId cloid clOrdId
    newClientOrderId oid orderId orderLinkId ordertxid ordId ordIdList origClientOrderId txid"""
)
_CONTAINERS = _names(
    """cancelResponse closed data descr fills filled list newOrderResponse open order response resting
    result statuses trades"""
)
_CODES = _names(
    """cancelResult category code count newOrderResult pending retCode sCode serverTime status
    statusTimestamp type"""
)
_MESSAGES = _names("error msg response retMsg sMsg statuses")
_TERMS = _names(
    """algoType closeOnTrigger instId instType oflags orderFilter orderType ordertype ordType pair
    positionIdx positionSide posSide price px qty quantity reduceOnly side slOrdPx slTriggerPx
    slTriggerPxType stopPrice symbol sz tdMode tgtCcy timeInForce triggerBy triggerDirection
    triggerPrice triggerPx workingType"""
)
_REQUEST = _IDS | _TERMS
_REQUEST |= _names(
    """a asset b c cancelReplaceMode cancelRestrictions category grouping isMarket marketUnit
    newOrderRespType newSlOrdPx newSlTriggerPx newSz o order_qty p r s tif timeinforce tpsl
    trigger_price type volume"""
)
_REQUEST_CONTAINERS = _names("action cancels limit modifies order orders t trigger")
_ORDER = _TERMS | _names(
    """accFillSz actualPrice actualQty algoStatus avgPrice avgPx billId buyer cancelType coin commission
    commissionAsset cost createdTime createTime crossed cTime cumExecQty cumExecValue
    cummulativeQuoteQty cumQuote dir execFee execId execPrice execQty execTime execType execValue
    executedQty fee feeCcy feeCurrency feeToken fillPx fillSz fillTime id isBuyer isMaker
    isPositionTpsl isTrigger isWorking leavesQty limitprice limitPx maker misc opentm closetm
    orderListId orderStatus origQty origSz origType price2 quoteQty rejectReason state stopOrderType
    stopprice tid tif time timestamp totalSz tradeId trades transactTime ts updatedTime updateTime
    uTime vol vol_exec
    ordPx workingTime"""
)
_WORD = re.compile(r"[\w.:/,+-]{0,64}")
# A number or an address in a message may be a balance, an account, a wallet or the owner's IP address.
_REVEALING = re.compile(r"\S*[\d@]\S*")


def scrub_request(sent: Any) -> Any:
    """The drill's requests are about its own orders, so only their credentials and times must go."""
    if isinstance(sent, list):
        return [scrub_request(item) for item in sent]
    if not isinstance(sent, dict):
        return _word(sent)
    allowed = {
        name: _REQUEST_CONTAINERS if isinstance(v, dict | list) else _REQUEST for name, v in sent.items()
    }
    return {name: scrub_request(value) for name, value in sent.items() if name in allowed[name]}


def scrub_reply(reply: Any, ids: Collection[str], *, ours: bool = False) -> Any:
    """`ids` are those of the drill's orders and trades. `ours` is for a part of a row that bears one."""
    if isinstance(reply, list):
        rows = (row for row in reply if ours or _mentions(row, ids) or _is_error(row))
        return [scrub_reply(row, ids, ours=ours) for row in rows]
    if not isinstance(reply, dict):
        return _word(reply) if ours else None
    ours = ours or any(name in _IDS and _is_among(value, ids) for name, value in reply.items())
    kept = {}
    for name, value in reply.items():
        nested = isinstance(value, dict) or (
            isinstance(value, list) and any(isinstance(v, dict) for v in value)
        )
        if name in ids and nested:  # Kraken's lists are keyed by id
            kept[name] = scrub_reply(value, ids, ours=True)
        elif nested:
            kept |= {name: scrub_reply(value, ids, ours=ours)} if name in _CONTAINERS else {}
        elif name in _MESSAGES:
            kept[name] = _message(value)
        elif name in _CODES or (ours and name in _IDS | _ORDER) or (value == [] and name in _CONTAINERS):
            kept[name] = scrub_reply(value, ids, ours=True)
    return kept


def _is_among(value: Any, ids: Collection[str]) -> bool:
    """Venues write our id with dashes, or with 0x in front."""
    texts = map(str, value if isinstance(value, list) else [value])
    return any(text in ids or text.replace("-", "").removeprefix("0x") in ids for text in texts)


def _mentions(row: Any, ids: Collection[str]) -> bool:
    if not isinstance(row, dict):
        return False
    return any(
        (name in _IDS and _is_among(value, ids)) or _mentions(value, ids) for name, value in row.items()
    )


def _is_error(row: Any) -> bool:
    return isinstance(row, dict) and not {"error", "sCode"}.isdisjoint(row)


def _word(value: Any) -> Any:
    if isinstance(value, str) and not (_WORD.fullmatch(value.replace(" ", "")) and redact(value) == value):
        return "#"
    return value


def _message(value: Any) -> Any:
    if isinstance(value, list):
        return [_message(item) for item in value]
    return _REVEALING.sub("#", redact(value))[:200] if isinstance(value, str) else None
