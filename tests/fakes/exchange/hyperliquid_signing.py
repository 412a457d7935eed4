"""Checks the signature of a Hyperliquid action, without ccxt's way of making one."""

from functools import cache

from ccxt.static_dependencies.keccak import SHA3
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

# The exchange hashes the fields that it knows in its own order, whatever order they came in.
_FIELDS = """type orders grouping builder cancels asset isCross leverage
    a o b p s r t c f limit trigger tif isMarket triggerPx tpsl""".split()  # noqa: SIM905


def keccak(data):
    return bytes(SHA3(data))


@cache
def _public_key(private_key):
    return ec.derive_private_key(int(private_key, 16), ec.SECP256K1()).public_key()


@cache
def address_of(private_key):
    point = _public_key(private_key).public_numbers()
    return "0x" + keccak(point.x.to_bytes(32) + point.y.to_bytes(32))[-20:].hex()


def signed_by(private_key, sent, *, testnet):
    connection = _packed(sent["action"]) + sent["nonce"].to_bytes(8) + b"\0"
    if "expiresAfter" in sent:
        connection += b"\0" + sent["expiresAfter"].to_bytes(8)
    domain, agent = _prefixes(testnet)
    digest = keccak(b"\x19\x01" + domain + keccak(agent + keccak(connection)))
    signature = utils.encode_dss_signature(*(int(sent["signature"][part], 16) for part in "rs"))
    try:
        _public_key(private_key).verify(signature, digest, ec.ECDSA(utils.Prehashed(hashes.SHA256())))
    except InvalidSignature:
        return False
    return sent["signature"]["v"] in (27, 28)


@cache
def _prefixes(testnet):
    """Of EIP-712: the domain's hash, and the message up to its last field. One letter names the network."""
    kind = b"EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
    domain = keccak(b"".join(map(keccak, (kind, b"Exchange", b"1"))) + (1337).to_bytes(32) + bytes(32))
    return domain, keccak(b"Agent(string source,bytes32 connectionId)") + keccak(b"b" if testnet else b"a")


def _packed(value):
    """As much of MessagePack as an action needs."""
    match value:
        case bool():
            return b"\xc3" if value else b"\xc2"
        case int() if value < 128:
            return bytes([value])
        case int():
            power = next(power for power in range(4) if value < 256 ** (2**power))
            return bytes([0xCC + power]) + value.to_bytes(2**power)
        case str():
            return bytes([0xA0 + len(value)] if len(value) < 32 else [0xD9, len(value)]) + value.encode()
        case list():
            return bytes([0x90 + len(value)]) + b"".join(map(_packed, value))
    names = [name for name in _FIELDS if name in value]
    return bytes([0x80 + len(names)]) + b"".join(_packed(name) + _packed(value[name]) for name in names)
