"""`proofpod key`"""


def key() -> None:
    """Print this installation's public key (PEM), for those who check its manifests."""
    from proofpod.manifests.keys import public_pem, signing_key

    print(public_pem(signing_key().public_key()), end="")
