"""Released names that live in `workers.keys`."""

from workers.keys import (
    NeedsPassphrase,
    decrypt,
    encrypt,
    fingerprint,
    key_for,
    public_line,
    seal,
    site_public_key,
)

__all__ = [
    "NeedsPassphrase",
    "decrypt",
    "encrypt",
    "fingerprint",
    "key_for",
    "public_line",
    "seal",
    "site_public_key",
]
