"""Trust Manifests: signing, bundling and checking.

`proofpod check` has to start quickly, so only `statement` and `signing` import the pydantic records.
"""
