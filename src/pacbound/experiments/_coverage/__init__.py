"""The coverage harness: a certificate must fail at most as often as it says."""
