"""Measurements on disk: small JSON files, one each, that merge by copying."""
